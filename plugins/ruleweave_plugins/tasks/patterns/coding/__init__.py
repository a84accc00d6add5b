"""The bodies of compressed files. Version 2 is decoded by integer arithmetic alone.

Every function that codes a value takes it and returns it. A writer writes what it is given; a
reader ignores that and returns what was written. The format is thus described once.
"""

from ruleweave.grids.bits import Variable

OCTETS = tuple(Variable(str(octet), "byte", exclusive=True) for octet in range(256))

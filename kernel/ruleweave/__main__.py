"""`python -m ruleweave`."""

from ruleweave.cli import main

if __name__ == "__main__":
    main()

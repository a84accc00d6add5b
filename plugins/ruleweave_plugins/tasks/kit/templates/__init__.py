"""A small working plugin for each extension point, which `ruleweave plugins new` copies."""

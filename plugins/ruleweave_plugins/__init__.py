"""The built-in plugins, by family. Each leaf package is an entry point."""

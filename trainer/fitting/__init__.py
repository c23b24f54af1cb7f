"""One algorithm a module, each fitting one part of a bundle."""

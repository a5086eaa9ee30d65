"""gpumake's build back end for Python packages is `gpumake.backend`."""

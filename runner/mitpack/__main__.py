"""`python -m mitpack`."""

from mitpack.cli.main import main

main()

"""`python -m evaltrack`."""

from evaltrack._cli.main import main

if __name__ == "__main__":
    main()

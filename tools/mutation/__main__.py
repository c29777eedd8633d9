import sys

from mutation.command import main

sys.exit(main())

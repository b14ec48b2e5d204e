from sptstore.cli import main

raise SystemExit(main())

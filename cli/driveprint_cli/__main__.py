from driveprint_cli.main import main

raise SystemExit(main())

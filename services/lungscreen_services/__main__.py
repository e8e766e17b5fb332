from lungscreen_services.cli.main import main

raise SystemExit(main())

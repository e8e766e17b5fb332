"""The services and the command line: thin layers that receive, call the library, store, and pass on."""

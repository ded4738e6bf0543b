"""The measures behind bench/run, which starts the servers and runs this in their directory."""

package cli

type consoleCommand struct{ runFlags }

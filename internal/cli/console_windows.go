package cli

import "golang.org/x/sys/windows"

// A Windows console prints colours and the progress bar as escape codes until it is asked to follow them.
func init() {
	for _, stream := range []windows.Handle{windows.Stdout, windows.Stderr} {
		var mode uint32
		if windows.GetConsoleMode(stream, &mode) == nil {
			_ = windows.SetConsoleMode(stream, mode|windows.ENABLE_VIRTUAL_TERMINAL_PROCESSING) // every Windows that Go runs on has it
		}
	}
}

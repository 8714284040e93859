package cli

import (
	"io"

	"github.com/spf13/cobra"
)

// printList is printResult for a list of any length.
func printList[T any](cmd *cobra.Command, format string, items []T, text string) error {
	if format != "" {
		return encodeList(cmd.OutOrStdout(), format, items)
	}
	return printResult(cmd, format, items, text)
}

// encodeList is encodeAs for a list of any length. YAML takes forty times its size to write, so it goes a part at a time.
func encodeList[T any](w io.Writer, format string, items []T) error {
	const perPart = 200
	for format == "yaml" && len(items) > perPart {
		if err := encodeAs(w, format, items[:perPart]); err != nil {
			return err
		}
		items = items[perPart:]
	}
	return encodeAs(w, format, append([]T{}, items...)) // never null
}

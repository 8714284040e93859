package store

import (
	"bufio"
	"encoding/gob"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/zstd"
)

// A backup is one zstd frame, which ends with a checksum. It holds backupMagic and then, as gobs, a manifest and
// the rows of each of its tables in turn. Released versions have written these types, so their fields keep their names.
const backupMagic = "evalatch backup 1\n"

var (
	errNotABackup = errors.New("this is not what evalatch store backup writes, or its start is damaged")
	errBadBackup  = errors.New("the backup is cut short or damaged")
)

// Manifest says what a backup holds.
type Manifest struct {
	// Schema is the number of migrations that the store had been through.
	Schema int     `json:"schema"`
	Tables []Table `json:"tables"`
}

// Table is a part of a Manifest.
type Table struct {
	Name    string   `json:"name"`
	Columns []string `json:"-"`
	Rows    int      `json:"rows"`
}

// Rows counts those of all tables.
func (m *Manifest) Rows() (rows int) {
	for _, table := range m.Tables {
		rows += table.Rows
	}
	return rows
}

type cellKind uint8

const (
	nullCell cellKind = iota
	boolCell
	intCell
	floatCell
	textCell
	bytesCell
)

// cell is a value in a form that is the same for both databases.
type cell struct {
	Kind  cellKind
	Int   int64
	Float float64
	Text  string
	Bytes []byte
}

// cellOf takes what a driver gave for a column. SQLite gives a boolean as a number.
func cellOf(value any, boolean bool) (cell, error) {
	switch value := value.(type) {
	case nil:
		return cell{}, nil
	case bool:
		if value {
			return cell{Kind: boolCell, Int: 1}, nil
		}
		return cell{Kind: boolCell}, nil
	case int64:
		if boolean {
			return cellOf(value != 0, true)
		}
		return cell{Kind: intCell, Int: value}, nil
	case float64:
		return cell{Kind: floatCell, Float: value}, nil
	case string:
		return cell{Kind: textCell, Text: value}, nil
	case []byte:
		return cell{Kind: bytesCell, Bytes: value}, nil
	}
	return cell{}, fmt.Errorf("a backup cannot hold a %T", value)
}

func (c *cell) value() any {
	switch c.Kind {
	case boolCell:
		return c.Int != 0
	case intCell:
		return c.Int
	case floatCell:
		return c.Float
	case textCell:
		return c.Text
	case bytesCell:
		if c.Bytes == nil { // which a driver would store as NULL
			return []byte{}
		}
		return c.Bytes
	}
	return nil
}

// backupReader has read the manifest, and gives the rows.
type backupReader struct {
	Manifest
	decoder *gob.Decoder
	// unread is what the decoder has left.
	unread *bufio.Reader
}

// readBackup hands a backup to use, which must read all its rows and then call end.
func readBackup(from io.Reader, use func(*backupReader) error) (*Manifest, error) {
	stream, err := zstd.NewReader(from, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxUploadWindow))
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	r := &backupReader{unread: bufio.NewReader(stream)}
	magic := make([]byte, len(backupMagic))
	if _, err := io.ReadFull(r.unread, magic); errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, errBadBackup
	} else if string(magic) != backupMagic {
		return nil, errNotABackup
	}
	r.decoder = gob.NewDecoder(r.unread)
	switch err := r.decoder.Decode(&r.Manifest); {
	case err != nil || r.Schema < 1:
		return nil, errBadBackup
	case r.Schema > latestVersion():
		return nil, errors.New("the backup is of a store that a newer evalatch wrote; upgrade")
	}
	return &r.Manifest, use(r)
}

func (r *backupReader) eachRow(table *Table, visit func([]cell) error) error {
	for range table.Rows {
		var row []cell
		if err := r.decoder.Decode(&row); err != nil || len(row) != len(table.Columns) {
			return errBadBackup
		}
		if err := visit(row); err != nil {
			return r.blame(err)
		}
	}
	return nil
}

// blame reads on to the checksum, since damage shows first as a row that makes no sense.
func (r *backupReader) blame(err error) error {
	if _, damage := io.Copy(io.Discard, r.unread); damage != nil {
		return errBadBackup
	}
	return err
}

// end verifies the checksum, and that nothing follows.
func (r *backupReader) end() error {
	if _, err := r.unread.ReadByte(); !errors.Is(err, io.EOF) {
		return errBadBackup
	}
	return nil
}

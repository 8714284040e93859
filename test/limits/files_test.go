//go:build linux

package limits_test

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/klauspost/compress/gzip"
	"github.com/xuri/excelize/v2"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/evalatch/evalatch/internal/dataset"
	"github.com/evalatch/evalatch/internal/jsonvalue"
	"github.com/evalatch/evalatch/internal/strict"
)

func TestAScenariosSize(t *testing.T) {
	t.Parallel()
	const line = `{"id":"a","input":"hi…","expect":{"allowed":[]}}`
	run := runOf(serve(t, okReply), "trials: 1")
	files{"cases.jsonl": padded(line, dataset.MaxScenarioBytes), "run.yaml": run}.try(t, shardMiB, exits(exitPassed), "evalatch", "run", "-f", ".")
	files{"cases.jsonl": padded(line, dataset.MaxScenarioBytes+1)}.validate(t, exits(exitBadInput, "the limit is 1048576"))
}

func TestTheNestingOfAScenario(t *testing.T) {
	t.Parallel()
	line := func(depth int) string {
		return `{"id":"a","input":"hi","expect":{"allowed":[]},"context":` + nested(depth-1) + "}"
	}
	run := runOf(serve(t, okReply), "trials: 1")
	files{"cases.jsonl": line(jsonvalue.MaxDepth), "run.yaml": run}.try(t, shardMiB, exits(exitPassed), "evalatch", "run", "-f", ".")
	for _, name := range []string{"cases.jsonl", "cases.yaml"} {
		files{name: "\n" + line(jsonvalue.MaxDepth+1)}.validate(t, exits(exitBadInput, tooDeep))
		files{name: "\n" + line(400_000)}.validate(t, exits(exitBadInput, "exceeded max depth"))
	}
}

func TestTheScenariosOfADataset(t *testing.T) {
	t.Parallel()
	var lines strings.Builder
	for i := range dataset.MaxScenarios {
		fmt.Fprintf(&lines, `{"id":"%x","input":"a","expect":{"allowed":[]}}`+"\n", i)
	}
	run := runOf(serve(t, okReply), "select: {ids: [a]}")
	files{"cases.jsonl": lines.String(), "run.yaml": run}.try(t, operatorMiB, exits(exitPassed), "evalatch", "run", "-f", ".")
	files{"cases.jsonl": lines.String() + scenario(saysOK)}.try(t, operatorMiB, exits(exitBadInput, "the limit is 1000000"), "evalatch", "validate", "-f", ".")
}

// aliased has that many scenarios whose input is an alias of half a mebibyte of text.
func aliased(prefix string, count int) string {
	text := fmt.Sprintf("- {id: %s, expect: {allowed: []}, input: &long %s}\n", prefix, strings.Repeat("a", 1<<19-len(`"",`)))
	for i := range count {
		text += fmt.Sprintf("- {id: %s%d, expect: {allowed: []}, input: *long}\n", prefix, i)
	}
	return text
}

func TestWhatAliasesExpandTo(t *testing.T) {
	t.Parallel()
	const most = strict.MaxAliasBytes >> 19
	refusal := exits(exitBadInput, "the aliases expand to more than the limit of 32 MiB")
	files{"cases.yaml": aliased("a", most)}.validate(t, exits(exitPassed))
	files{"cases.yaml": aliased("a", most+1)}.validate(t, refusal)
	files{"cases.yaml": aliased("a", most/2) + "---\n" + aliased("b", most/2+1)}.validate(t, refusal)

	laughs := "a0: &a0 lol\n"
	for i := range 100 {
		laughs += fmt.Sprintf("a%d: &a%[1]d %s\n", i+1, listOf(fmt.Sprintf("*a%d ", i), 10))
	}
	files{"cases.yaml": laughs}.validate(t, refusal)
	files{"cases.yaml": "a: &a [*a]"}.validate(t, exits(exitBadInput, "contains itself"))
}

func TestWhatARunMayAskFor(t *testing.T) {
	t.Parallel()
	url := serve(t, okReply)
	for field, most := range map[string]int{
		"trials: %d": 100, "shards: %d": 100, "concurrency: %d": 10_000, "rateLimit: {per: 1s, requests: %d}": 1_000_000,
	} {
		for asked, want := range map[int]outcome{most: exits(exitPassed), most + 1: exits(exitBadInput, fmt.Sprint(most))} {
			files{"cases.jsonl": scenario(saysOK), "run.yaml": runOf(url, fmt.Sprintf(field, asked))}.try(t, shardMiB, want, "evalatch", "run", "-f", ".")
		}
	}
}

func gzipped(text string) string {
	var packed strings.Builder
	writer := gzip.NewWriter(&packed)
	_, _ = io.WriteString(writer, text) // a builder takes every write
	_ = writer.Close()
	return packed.String()
}

// archiveOf has one file of zeros. Gzip streams can be joined, so a mebibyte is compressed once.
func archiveOf(t *testing.T, name string, size int) string {
	var header strings.Builder
	must(t, tar.NewWriter(&header).WriteHeader(&tar.Header{Name: name, Size: int64(size), Mode: 0o600}))
	blocks := (size+511)/512*512 + 1024
	return gzipped(header.String()) + strings.Repeat(gzipped(string(make([]byte, 1<<20))), blocks>>20) + gzipped(string(make([]byte, blocks%(1<<20))))
}

func TestWhatAnArchiveExpandsTo(t *testing.T) {
	t.Parallel()
	whole := constantOf(t, "internal/artifact", "maxExpandedBytes")
	for _, test := range []struct {
		name string
		size int
		want outcome
	}{
		{"cases/all.jsonl", dataset.MaxSourceBytes, exits(0, fmt.Sprint("read ", dataset.MaxSourceBytes))},
		{"cases/all.jsonl", dataset.MaxSourceBytes + 1, exits(1, "over the limit of 128 MiB")},
		{"video", whole - 2048, exits(0, "read 0 bytes")},
		{"video", whole, exits(1, "more than the limit of 1 GiB")},
	} {
		files{"source.tar.gz": archiveOf(t, test.name, test.size)}.try(t, operatorMiB/4, test.want, "child", "extract", "source.tar.gz", "cases")
	}
}

// workbookOf unpacks to that size, of which most is a picture.
func workbookOf(t *testing.T, size int) string {
	book := excelize.NewFile()
	must(t, book.SetSheetRow("Sheet1", "A1", &[]string{"id", "input", "expect.output.contains"}))
	must(t, book.SetSheetRow("Sheet1", "A2", &[]string{"a", "hi", "ok"}))
	saved, err := book.WriteToBuffer()
	must(t, err)
	parts, err := zip.NewReader(bytes.NewReader(saved.Bytes()), int64(saved.Len()))
	must(t, err)
	var packed strings.Builder
	writer := zip.NewWriter(&packed)
	for _, part := range parts.File {
		must(t, writer.Copy(part))
		size -= int(part.UncompressedSize64)
	}
	picture, err := writer.Create("xl/media/image1.bmp")
	for zeros := make([]byte, 1<<20); err == nil && size > 0; size -= len(zeros) {
		_, err = picture.Write(zeros[:min(size, len(zeros))])
	}
	must(t, err)
	must(t, writer.Close())
	return packed.String()
}

func TestWhatAWorkbookUnpacksTo(t *testing.T) {
	t.Parallel()
	most := constantOf(t, "internal/sheet", "maxUnpackedBytes")
	for size, want := range map[int]outcome{most: exits(exitPassed, "input: hi"), most + 1: exits(exitBadInput, "under 128 MiB unpacked")} {
		files{"cases.xlsx": workbookOf(t, size)}.try(t, shardMiB, want, "evalatch", "dataset", "import", "cases.xlsx")
	}
}

func field(number protowire.Number, content string) string {
	return string(protowire.AppendString(protowire.AppendTag(nil, number, protowire.BytesType), content))
}

func TestAnExportOfSpans(t *testing.T) {
	t.Parallel()
	const id, asJSON, asProto = "0123456789abcdef", "application/json", "application/x-protobuf"
	traceID, most := fmt.Sprintf("%x", id), constantOf(t, "internal/otlp", "maxBatchBytes")
	jsonBatch := func(more string) string {
		return `{"resourceSpans":[{"scopeSpans":[{"spans":[{"traceId":"` + traceID + `","spanId":"` + id + `"}` + more + `]}]}]}`
	}
	span := field(1, id) + field(2, id[:8])
	protoBatch := func(spans string) string { return field(1, field(2, spans)) }
	deep := ""
	for range 1000 {
		deep = field(5, field(1, deep))
	}
	taken, tooLarge, tooMany := exits(0, "status 200"), exits(0, "status 413", "over 32 MiB"), exits(0, "status 413", "over 500000 spans, attributes")
	for name, test := range map[string]struct {
		format, packed string
		want           outcome
	}{
		"the largest":    {asJSON, gzipped(padded(jsonBatch("…"), most)), taken},
		"a byte more":    {asJSON, gzipped(padded(jsonBatch("…"), most+1)), tooLarge},
		"ten gibibytes":  {asJSON, strings.Repeat(gzipped(strings.Repeat(" ", 1<<20)), 10<<10), tooLarge},
		"the most items": {asProto, gzipped(protoBatch(field(2, span+strings.Repeat(field(11, ""), jsonvalue.MaxItems-3)))), taken},
		"an item more":   {asProto, gzipped(protoBatch(field(2, span+strings.Repeat(field(11, ""), jsonvalue.MaxItems-2)))), tooMany},
		"the most spans": {asProto, gzipped(protoBatch(strings.Repeat(field(2, span), jsonvalue.MaxItems-2))), taken},
		"empty spans":    {asProto, gzipped(protoBatch(field(2, span) + strings.Repeat(field(2, ""), most/3))), tooMany},
		"empty in JSON":  {asJSON, gzipped(jsonBatch(strings.Repeat(",{}", most/4))), tooMany},
		"deep":           {asProto, gzipped(protoBatch(field(2, span+field(9, field(2, deep))))), exits(0, "status 400", "depth")},
		"deep in JSON":   {asJSON, gzipped(jsonBatch("," + nested(1000))), exits(0, "status 400", tooDeep)},
	} {
		t.Run(name, func(t *testing.T) {
			files{"batch": test.packed}.try(t, operatorMiB/2, test.want, "child", "export", traceID, test.format, "batch")
		})
	}
}

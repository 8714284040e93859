package store

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"iter"
)

const (
	maxPageItems = 1000
	// maxBriefItems spares a large run's overview most of its round trips.
	maxBriefItems = 10_000
	// A page ends with the item that takes it past this size.
	maxPageBytes = 4 << 20
)

// ErrBadCursor means that Paging.After is not what a page of that list gave.
var ErrBadCursor = errors.New("after: is not the next of a page of this list")

var errPageFull = errors.New("the page is full")

// Paging asks for a part of a list.
type Paging struct {
	// After is the Next of the page before.
	After string
	// Limit is the most items to return. It is 1,000 at most, and if zero.
	Limit int
}

// Page is a part of a list.
type Page[T any] struct {
	Items []T `json:"items"`
	// Next is empty on the last page, which may have no items.
	Next string `json:"next,omitzero"`
}

// All yields the items of every page, or an error and no more.
func All[T any](read func(after string) (Page[T], error)) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for page, first := (Page[T]{}), true; first || page.Next != ""; first = false {
			var err error
			if page, err = read(page.Next); err != nil {
				yield(*new(T), err)
				return
			}
			for _, item := range page.Items {
				if !yield(item, nil) {
					return
				}
			}
		}
	}
}

// Collect returns the items of every page.
func Collect[T any](read func(after string) (Page[T], error)) (items []T, err error) {
	for item, err := range All(read) {
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	return items, nil
}

// pageBuilder fills a page from rows whose sort key is scanned to position.
type pageBuilder[T, K any] struct {
	page        Page[T]
	limit, size int
	position    *K
}

// startPage moves position to where the page before ended, if there was one.
func startPage[T, K any](paging Paging, position *K) (*pageBuilder[T, K], error) {
	builder := &pageBuilder[T, K]{limit: maxPageItems, position: position}
	if paging.Limit > 0 {
		builder.limit = min(paging.Limit, maxPageItems)
	}
	if paging.After != "" {
		if key, err := base64.RawURLEncoding.DecodeString(paging.After); err != nil || json.Unmarshal(key, position) != nil {
			return nil, ErrBadCursor
		}
	}
	return builder, nil
}

func (b *pageBuilder[T, K]) add(item T, size int) error {
	b.page.Items, b.size = append(b.page.Items, item), b.size+size
	if len(b.page.Items) < b.limit && b.size < maxPageBytes {
		return nil
	}
	return errPageFull
}

// finish takes the error that ended the rows.
func (b *pageBuilder[T, K]) finish(err error) (Page[T], error) {
	if !errors.Is(err, errPageFull) {
		return b.page, err
	}
	key, err := json.Marshal(b.position)
	b.page.Next = base64.RawURLEncoding.EncodeToString(key)
	return b.page, err
}

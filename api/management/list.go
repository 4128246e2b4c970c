package management

import (
	"cmp"
	"fmt"
	"math"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"time"

	"postern/broker/auth"
)

const (
	defaultPageSize = 100
	maxPageSize     = 500
	maxFilterSize   = 1024
	filterTimeout   = 2 * time.Second
	maxSortKeys     = 8
)

// list answers with items as the query asks: sorted, cut down to columns and, if
// it has a page, filtered by name and paged. It describes only the items it must.
func list[T any](r *request, items []T, nameOf func(T) string, describe func(T) object) (any, error) {
	wanted := r.columns()
	encode := func(items []T) encodedJSON {
		return appendList(nil, items, func(item T) object { return wanted.of(describe(item)) })
	}
	if r.query.Get("page") == "" {
		return encode(sorted(r, items, describe)), nil
	}
	page, pageErr := r.integer("page", 1, 1, math.MaxInt32)
	size, sizeErr := r.integer("page_size", defaultPageSize, 1, maxPageSize)
	if err := cmp.Or(pageErr, sizeErr); err != nil {
		return nil, &refusal{http.StatusBadRequest, "invalid_pagination_parameters", err.Error()}
	}
	total := len(items)
	items, err := filtered(r, items, nameOf)
	if err != nil {
		return nil, err
	}
	if page-1 > len(items)/size {
		return nil, &refusal{http.StatusBadRequest, "page_out_of_range",
			fmt.Sprintf("Page out of range, page: %d page size: %d, len: %d", page, size, len(items))}
	}
	shown := sorted(r, items, describe)[(page-1)*size : min(page*size, len(items))]
	return object{
		{"total_count", total}, {"filtered_count", len(items)}, {"item_count", len(shown)},
		{"page", page}, {"page_size", size}, {"page_count", (len(items) + size - 1) / size}, {"items", encode(shown)},
	}, nil
}

// listAll is list for things that are few, so that all may be described.
func listAll[T any](r *request, items []T, describe func(T) object) (any, error) {
	nameOf := func(o object) string {
		name, _ := o.at([]string{"name"}).(string)
		return name
	}
	return list(r, describeAll(items, describe), nameOf, func(o object) object { return o })
}

func filtered[T any](r *request, items []T, nameOf func(T) string) ([]T, error) {
	filter := r.query.Get("name")
	if filter == "" {
		return items, nil
	}
	if len(filter) > maxFilterSize {
		return nil, badRequest("name may be %d bytes at most", maxFilterSize)
	}
	lower := strings.ToLower(filter)
	matches := func(name string) bool { return strings.Contains(strings.ToLower(name), lower) }
	if r.option("use_regex") {
		var err error
		if matches, err = auth.CompilePattern("(?i)" + filter); err != nil {
			return nil, badRequest("name is not a regular expression: %v", err)
		}
	}
	kept, deadline := items[:0], time.Now().Add(filterTimeout)
	for _, item := range items {
		if matches(nameOf(item)) {
			kept = append(kept, item)
		}
		if time.Now().After(deadline) {
			return nil, badRequest("matching name took more than %v; use a simpler expression", filterTimeout)
		}
	}
	return kept, nil
}

// sorted keeps the given order among equals.
func sorted[T any](r *request, items []T, describe func(T) object) []T {
	if keys := r.query.Get("sort"); keys != "" {
		var paths [][]string
		for _, key := range strings.SplitN(keys, ",", maxSortKeys) {
			paths = append(paths, strings.Split(key, "."))
		}
		type row struct {
			item T
			keys []sortKey
		}
		rows := make([]row, len(items))
		for i, item := range items {
			described := describe(item)
			rows[i].item = item
			for _, path := range paths {
				rows[i].keys = append(rows[i].keys, sortKeyOf(described.at(path)))
			}
		}
		slices.SortStableFunc(rows, func(a, b row) int { return slices.CompareFunc(a.keys, b.keys, sortKey.compare) })
		for i := range rows {
			items[i] = rows[i].item
		}
	}
	if r.option("sort_reverse") {
		slices.Reverse(items)
	}
	return items
}

// A sortKey counts what is absent as 0, so that idle queues sort among the slow.
type sortKey struct {
	number float64
	text   string
}

func sortKeyOf(value any) sortKey {
	switch v := reflect.ValueOf(value); {
	case v.CanInt():
		return sortKey{number: float64(v.Int())}
	case v.CanUint():
		return sortKey{number: float64(v.Uint())}
	case v.CanFloat():
		return sortKey{number: v.Float()}
	case v.Kind() == reflect.String:
		return sortKey{text: v.String()}
	case v.Kind() == reflect.Bool && v.Bool():
		return sortKey{number: 1}
	}
	return sortKey{}
}

func (k sortKey) compare(other sortKey) int {
	return cmp.Or(cmp.Compare(k.number, other.number), cmp.Compare(k.text, other.text))
}

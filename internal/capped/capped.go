// Package capped keeps a map that strangers can fill from growing without end.
// It does not know which entries matter, so it is only for what may be forgotten.
package capped

// Put adds an entry, in place of a random one if the map holds limit already.
func Put[K comparable, V any](m map[K]V, limit int, key K, value V) {
	if len(m) >= limit {
		for victim := range m {
			delete(m, victim)
			break
		}
	}
	m[key] = value
}

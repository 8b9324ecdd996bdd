package text

import "slices"

// Groups gathers the names that one thing is to be said of, in the order that the things first came.
type Groups []Group

// Group is one thing to say, and of whom.
type Group struct {
	Key     string
	Members []string
}

// Add makes a name a member of a key's group, once.
func (g *Groups) Add(key, member string) {
	i := slices.IndexFunc(*g, func(group Group) bool { return group.Key == key })
	if i < 0 {
		i, *g = len(*g), append(*g, Group{Key: key})
	}
	if group := &(*g)[i]; !slices.Contains(group.Members, member) {
		group.Members = append(group.Members, member)
	}
}

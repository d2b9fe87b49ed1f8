package dom

// Position returns the number that tells n from the other nodes of its document.
func (n Node) Position() int64 { return int64(n.index)<<32 | int64(n.link) }

// NodeAt returns the node of d that has a Position.
func (d *Document) NodeAt(position int64) Node {
	return Node{doc: d, index: int32(position >> 32), link: int32(position)}
}

package broker

// addExclusive lists the binding of an exclusive consumer. The first such consumer takes the queue's groups from the others.
func (q *queue) addExclusive(bound *binding) {
	q.exclusives.Add(bound)
	if q.exclusives.Len() > 1 || q.groups.Len() == 0 {
		return
	}
	q.broker.startTask(func(t *task) {
		for other := range paced(t, 1, q.bindings.Walk) {
			for g := range paced(t, 1, other.groups.Walk) {
				g.update()
			}
		}
	})
}

// removeExclusive lets the next exclusive consumer have the queue. After the last one, all the other consumers have it.
func (q *queue) removeExclusive(bound *binding) {
	q.exclusives.Remove(bound)
	q.markDirty()
	if q.exclusives.Len() > 0 || q.bindings.Len() == 0 || q.messages.Len() == 0 {
		return
	}
	q.broker.startTask(func(t *task) {
		for other := range paced(t, 1, q.bindings.Walk) {
			if other.filters() {
				other.markOffered()
			}
		}
	})
}

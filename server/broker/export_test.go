package broker

// Work returns the work of the last step, in the units of package quantum.
func (b *Broker) Work() int { return b.meter.Used() }

// SetQuantum makes steps smaller, so that a few messages take the paths that otherwise need thousands.
func (b *Broker) SetQuantum(size int) { b.meter.Resize(size) }

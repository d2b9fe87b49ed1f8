package broker

// Work returns the work of the last step, in the units of package quantum.
func (b *Broker) Work() int { return b.meter.Used() }

// SetQuantum replaces quantum.Size, unless size is 0.
func (b *Broker) SetQuantum(size int) { b.meter.Resize(size) }

// FiledEntries returns the number of messages in all indexes.
func (b *Broker) FiledEntries() int { return b.backlogs.FiledEntries() }

// CachedBytes returns the memory that the body cache takes.
func (b *Broker) CachedBytes() int64 { return b.backlogs.Cache.Bytes() }

// SetMaxFiledEntries lowers the limit on the size of all indexes.
func (b *Broker) SetMaxFiledEntries(n int) { b.maxFiledEntries = n }

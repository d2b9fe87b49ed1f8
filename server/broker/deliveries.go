package broker

import (
	"github.com/wompmq/womp/internal/container"
	"github.com/wompmq/womp/server/broker/internal/ids"
)

// maxSpareDeliveries is how many ended deliveries are kept for reuse, so that a steady flow allocates nothing (BenchmarkDelivery).
const maxSpareDeliveries = 16384

// deliveryTable finds a delivery by its ack-id.
type deliveryTable struct {
	all        container.Slab[*delivery] // with the spare ones
	spare      []*delivery
	uncounted  container.FIFO[deliveryRef] // their counts are not recorded yet
	countTimer container.Timer
}

func (ds *deliveryTable) allocate() *delivery {
	if n := len(ds.spare); n > 0 {
		d := ds.spare[n-1]
		ds.spare = ds.spare[:n-1]
		return d
	}
	d := &delivery{}
	d.handle = ds.all.Add(d)
	return d
}

func (ds *deliveryTable) recycle(d *delivery) {
	handle, fire := d.handle, d.timeout.Fire
	*d = delivery{} // see the comment of buffers
	d.handle, d.timeout.Fire = handle, fire
	if len(ds.spare) < maxSpareDeliveries {
		ds.spare = append(ds.spare, d)
	} else {
		ds.all.Remove(d.handle)
	}
}

// find returns the delivery with an ack-id, if it is under way on that connection.
func (ds *deliveryTable) find(c *Conn, ackID string) *delivery {
	serial, handle, ok := ids.ParseAckID(ackID)
	if !ok {
		return nil
	}
	if d := ds.lookUp(serial, handle); d != nil && d.consumer.conn == c {
		return d
	}
	return nil
}

// lookUp returns nil unless a delivery with that serial and handle is under way.
func (ds *deliveryTable) lookUp(serial uint64, handle uint32) *delivery {
	d := ds.all.Find(handle)
	if serial == 0 || d == nil || (*d).serial != serial {
		return nil
	}
	return *d
}

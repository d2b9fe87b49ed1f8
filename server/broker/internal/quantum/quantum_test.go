package quantum

import "testing"

func TestAPhaseGetsItsShareAndWhatEarlierPhasesLeft(t *testing.T) {
	var m Meter
	m.Resize(400)
	m.Start()
	m.Charge(30)
	m.Enter(Dispatch)
	m.Charge(169)
	if m.Exhausted() {
		t.Fatal("exhausted after 199 units of 200")
	}
	m.Charge(1)
	if !m.Exhausted() {
		t.Fatal("not exhausted after 200 units of 200")
	}
	m.Enter(Output)
	if m.Exhausted() {
		t.Fatal("the last phase has no share")
	}
	m.Start()
	if m.Used() != 0 {
		t.Fatalf("a new step starts with %d units used", m.Used())
	}
}

func TestBackgroundWorkHasAShorterFirstPhaseAndTheUsualLaterOnes(t *testing.T) {
	var m Meter
	m.Start()
	m.ShortenInput()
	m.Charge(m.Share()/4 - 1)
	if m.Exhausted() {
		t.Fatal("exhausted before a quarter of the share")
	}
	m.Charge(1)
	if !m.Exhausted() {
		t.Fatal("not exhausted after a quarter of the share")
	}
	m.Enter(Dispatch)
	m.Charge(m.Share())
	if m.Exhausted() {
		t.Fatal("the dispatch did not get its share")
	}
}

func TestOneBodyNeverTakesAWholeShare(t *testing.T) {
	var m Meter
	m.Start()
	m.ChargeBytes(1 << 30)
	if m.Used() == 0 || m.Exhausted() {
		t.Fatalf("a large body costs %d units, and a share is %d", m.Used(), m.Share())
	}
}

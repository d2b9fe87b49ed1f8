package broker_test

import "testing"

func TestPerUserDuplicateIDsAreKeptApart(t *testing.T) {
	r := newHarness(t, tenants("")+`
		<queues>
			<queue name="own.>" duplicate-ids="per-user"/><queue name="own.not" duplicate-ids="shared"/><queue name="topic://own.>" duplicate-ids="per-user"/>
		</queues>
		<composite name="alias" to="plain, own.member"/><composite name="own.alias" to="plain"/>
		<route from="routed" when="XPATH '/order'" to="own.target"/>`)
	perUser := map[string]bool{
		"plain": false, "own.not": false, "topic://plain": false,
		"own.q": true, "topic://own.t": true, "plain,own.q": true, "alias": true, "own.alias": true, "routed": true,
	}
	send := func(c *client, to string, words ...string) (id string, duplicate bool) {
		reply := c.put(to, "<order/>", append(words, "duplicate-id=d")...)
		return reply.MessageID, reply.Duplicate
	}
	ann, bob, originals := r.login("ann"), r.login("bob"), map[[2]string]string{}
	for to, apart := range perUser {
		originals[[2]string{"ann", to}], _ = send(ann, to)
		bob.ok("BEGIN", "transaction=t")
		id, duplicate := send(bob, to, "transaction=t")
		is(t, "bob's first to "+to+" is a duplicate", duplicate, !apart)
		_, duplicate = send(bob, to, "transaction=t")
		is(t, "bob's second to "+to+" is a duplicate", duplicate, true)
		bob.ok("COMMIT", "transaction=t")
		originals[[2]string{"bob", to}] = id
	}
	r.crash()
	for key, original := range originals {
		id, duplicate := send(r.login(key[0]), key[1])
		is(t, key[0]+"'s resend to "+key[1]+" is a duplicate", duplicate, true)
		is(t, "its message-id", id, original)
	}
	for queue, want := range map[string]int64{"own.not": 1, "own.q": 4, "own.member": 2, "own.target": 2, "plain": 7} {
		is(t, queue, r.stats("queue://"+queue).Ready, want)
	}
}

func TestACommitLooksForItsOwnUsersDuplicatesOnly(t *testing.T) {
	r := newHarness(t, tenants("")+`<queues><queue name="q" duplicate-ids="per-user"/></queues>`)
	for name, want := range map[string]int64{"bob": 2, "ann": 1} {
		ann, before := r.login("ann"), r.stats("queue://q").Ready
		ann.ok("BEGIN", "transaction=t")
		ann.put("q", "x", "transaction=t", "duplicate-id="+name)
		r.login(name).put("q", "x", "duplicate-id="+name)
		ann.ok("COMMIT", "transaction=t")
		is(t, "stored after a send by "+name, r.stats("queue://q").Ready-before, want)
	}
}

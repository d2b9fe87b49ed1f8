package rest

import (
	"net/http"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/internal/web"
)

// attach joins the durable shared subscription that a path names, or makes it,
// and returns the id that the session knows it by. Nothing is pushed to it.
func attach(r *http.Request, session *web.Session, subscribe protocol.Request) (string, error) {
	subscribe.Command, subscribe.Destination, subscribe.Name = protocol.Subscribe, destination(r), r.PathValue("subscription")
	subscribe.Flags |= protocol.FlagDurable | protocol.FlagShared
	subscribe.AckMode, subscribe.Prefetch = protocol.AckClient, protocol.Some(0)
	reply, err := session.Do(subscribe)
	if err != nil {
		return "", err
	}
	return reply.Subscription, nil
}

// attachExisting is attach for the requests that must not make a subscription.
// They keep its selector. The caller holds s.removing.
func (s *Server) attachExisting(r *http.Request, session *web.Session, subscribe protocol.Request) (string, error) {
	selector, exists := s.srv.DurableSelector(r.PathValue("subscription"))
	if !exists {
		return "", protocol.Errorf(protocol.NotFound, "there is no subscription %.300q; PUT its path to make it", r.PathValue("subscription"))
	}
	subscribe.Selector = selector
	return attach(r, session, subscribe)
}

func (s *Server) createSubscription(w http.ResponseWriter, r *http.Request, session *web.Session) error {
	subscribe, err := web.Parse(w, r, protocol.Subscribe, "", "replace", "selector")
	if err != nil {
		return err
	}
	_, existed := s.srv.DurableSelector(r.PathValue("subscription"))
	if _, err := attach(r, session, subscribe); err != nil {
		return err
	}
	addLink(w.Header(), collectionPath(r)+"/poller", "poller")
	if existed {
		w.WriteHeader(http.StatusNoContent)
	} else {
		w.WriteHeader(http.StatusCreated)
	}
	return nil
}

func (s *Server) removeSubscription(w http.ResponseWriter, r *http.Request, session *web.Session) error {
	subscribe, err := web.Parse(w, r, protocol.Subscribe, "")
	if err != nil {
		return err
	}
	s.removing.Lock()
	defer s.removing.Unlock()
	// Attaching first proves that the subscription is this topic's.
	id, err := s.attachExisting(r, session, subscribe)
	if err != nil {
		return err
	}
	if _, err := session.Do(protocol.Request{Command: protocol.Unsubscribe, Subscription: id, Flags: protocol.FlagRemove}); err != nil {
		return err
	}
	w.WriteHeader(http.StatusNoContent)
	return nil
}

func (s *Server) pollSubscription(w http.ResponseWriter, r *http.Request, session *web.Session) error {
	p, err := parsePoll(w, r, session, subscriptionPollFields)
	if err != nil {
		return err
	}
	get := &p.get
	s.removing.RLock()
	id, err := s.attachExisting(r, session, protocol.Request{Rule: get.Rule, Params: get.Params, AckTimeout: get.AckTimeout})
	s.removing.RUnlock()
	if err != nil {
		return err
	}
	get.Subscription, get.Destination, get.Rule, get.Params = id, "", "", nil
	return s.answerPoll(w, r, p)
}

package openwire

import "strings"

// A sample is an object, and lines that testdata/Oracle.java must print for it. ActiveMQ's names for the fields are in those.
type sample struct {
	object Object
	lines  []string
}

const awkwardText = "pêches \x00 🍐"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func samples() []sample {
	var (
		head       = Header{CommandID: 7, ResponseRequired: true}
		response   = Response{Header{CommandID: 7}, 8}
		connection = &ConnectionID{"ID:c"}
		consumer   = &ConsumerID{"ID:c", 1, 2}
		producer   = &ProducerID{"ID:c", 3, 4}
		first      = &MessageID{Producer: producer, ProducerSequence: 5, BrokerSequence: 50}
		last       = &MessageID{Producer: producer, ProducerSequence: 6, BrokerSequence: 60}
		orders     = &Destination{Queue, "orders"}
		local      = &TransactionID{Value: 9, Connection: connection}
		xa         = &TransactionID{XA: true, Format: 10, Global: "\x01\xff"}
		failure    = &Exception{"javax.jms.JMSException", awkwardText}
		longText   = strings.Repeat("é", 40_000)
		values     = Map{
			{"null", nil}, {"bool", true}, {"byte", int8(-2)}, {"char", Char('é')}, {"short", int16(-3)}, {"int", int32(-4)}, {"long", int64(-5)},
			{"float", float32(1.5)}, {"double", -2.5}, {"bytes", []byte{0, 255}}, {awkwardText, awkwardText}, {"long text", longText},
			{"map", Map{{"text", awkwardText}}}, {"list", List{int32(1), awkwardText}},
		}
	)
	valueLines := func(prefix string) (lines []string) {
		for _, line := range []string{
			"null=null", "bool=Boolean true", "byte=Byte -2", "char=Character é", "short=Short -3", "int=Integer -4", "long=Long -5",
			"float=Float 1.5", "double=Double -2.5", "bytes=byte[] 00ff", awkwardText + "=String " + awkwardText, "long text=String " + longText,
			"map=HashMap {text=" + awkwardText + "}", "list=ArrayList [1, " + awkwardText + "]",
		} {
			lines = append(lines, prefix+line)
		}
		return lines
	}
	of := func(object Object, lines ...string) sample { return sample{object, lines} }
	return []sample{
		of(&WireFormatInfo{12, must(EncodeMap(Map{{"TcpNoDelayEnabled", true}, {"MaxFrameSize", int64(99)}}))},
			"valid=true", "version=12", "tcpNoDelayEnabled=true", "maxFrameSize=99", "tightEncodingEnabled=false"),
		of(&BrokerInfo{head, &BrokerID{"b"}, "tcp://b", "name", true, false},
			"commandId=7", "responseRequired=true", "brokerId=b", "brokerURL=tcp://b", "brokerName=name", "faultTolerantConfiguration=true"),
		of(&BrokerInfo{Network: true}, "networkConnection=true", "duplexConnection=false"),
		of(&ConnectionInfo{head, connection, "shop", "secret", "alice", true, false, false},
			"connectionId=ID:c", "clientId=shop", "password=secret", "userName=alice", "manageable=true"),
		of(&ConnectionInfo{FaultTolerant: true}, "faultTolerant=true"),
		of(&ConnectionInfo{FailoverReconnect: true}, "failoverReconnect=true"),
		of(&SessionInfo{head, &SessionID{"ID:c", -1}}, "sessionId=ID:c:-1"),
		of(&ConsumerInfo{ID: consumer, Browser: true, Destination: &Destination{Topic, "a,b"}, Prefetch: 11, MaxPending: 12, Selector: "n = 1",
			ClientID: "shop", Subscription: "audit", Priority: -5, NoLocal: true, OptimizedAcks: true},
			"consumerId=ID:c:1:2", "browser=true", "destination=a,b", "prefetchSize=11", "maximumPendingMessageLimit=12", "selector=n = 1",
			"clientId=shop", "subscriptionName=audit", "priority=-5", "noLocal=true", "optimizedAcknowledge=true"),
		of(&ConsumerInfo{Exclusive: true, Network: true, DispatchAsync: true}, "exclusive=true", "networkSubscription=true", "dispatchAsync=true"),
		of(&ConsumerInfo{Retroactive: true, NoRangeAcks: true}, "retroactive=true", "noRangeAcks=true"),
		of(&ProducerInfo{head, producer, orders, true, 13}, "producerId=ID:c:3:4", "destination=queue://orders", "dispatchAsync=true", "windowSize=13"),
		of(&TransactionInfo{head, connection, local, CommitOnePhase}, "connectionId=ID:c", "transactionId=TX:ID:c:9", "type=2"),
		of(&TransactionInfo{Transaction: xa, Operation: End}, "transactionId=XID:[10,globalId=1ffffffff,branchId=]", "type=7"),
		of(&DestinationInfo{head, connection, &Destination{TemporaryQueue, "ID:c:1"}, true, 14},
			"destination=temp-queue://ID:c:1", "removeOperation=true", "timeout=14"),
		of(&RemoveSubscriptionInfo{head, connection, "audit", "shop"}, "subscriptionName=audit", "clientId=shop"),
		of(&KeepAliveInfo{head}, "class=class org.apache.activemq.command.KeepAliveInfo"),
		of(&ShutdownInfo{head}, "shutdownInfo=true"),
		of(&FlushCommand{head}, "class=class org.apache.activemq.command.FlushCommand"),
		of(&RemoveInfo{head, consumer, -2}, "objectId=ID:c:1:2", "consumerRemove=true", "lastDeliveredSequenceId=-2"),
		of(&ConnectionError{head, failure, connection}, "exception=javax.jms.JMSException: "+awkwardText, "connectionId=ID:c"),
		of(&ConsumerControl{head, orders, true, consumer, 15, true, false, false}, "close=true", "consumerId=ID:c:1:2", "prefetch=15", "flush=true"),
		of(&ConsumerControl{Start: true}, "start=true"),
		of(&ConnectionControl{Close: true, Resume: true, ConnectedBrokers: "tcp://a", ReconnectTo: "tcp://b", Rebalance: true, Token: "\x01"},
			"close=true", "resume=true", "connectedBrokers=tcp://a", "reconnectTo=tcp://b", "rebalanceConnection=true", "token=01"),
		of(&ConnectionControl{FaultTolerant: true, Suspend: true}, "faultTolerant=true", "suspend=true"),
		of(&ProducerAck{head, producer, 16}, "producerId=ID:c:3:4", "size=16"),
		of(&MessagePull{head, consumer, orders, -1, "c", first}, "consumerId=ID:c:1:2", "timeout=-1", "correlationId=c", "messageId=ID:c:3:4:5"),
		of(&MessageDispatch{head, consumer, orders, nil, 17}, "consumerId=ID:c:1:2", "messageDispatch=true", "redeliveryCounter=17"),
		of(&MessageDispatch{Message: &Message{Kind: TextMessage, ID: first, Content: EncodeText("pears")}}, "redeliveryCounter=0"),
		of(&MessageAck{head, orders, local, consumer, AckPoison, first, last, 2, failure}, "transactionId=TX:ID:c:9", "poisonAck=true",
			"firstMessageId=ID:c:3:4:5", "lastMessageId=ID:c:3:4:6", "messageCount=2", "poisonCause=javax.jms.JMSException: "+awkwardText),
		of(&MessageAck{Kind: AckIndividual}, "individualAck=true"),
		of(&MessageAck{Kind: AckExpired}, "expiredAck=true"),
		of(&Message{
			Kind: TextMessage, Producer: producer, Destination: orders, Transaction: local, OriginalDestination: &Destination{Topic, "t"}, ID: first,
			Group: "g", GroupSequence: 18, CorrelationID: "c", Persistent: true, Expiration: 19, Priority: 9, ReplyTo: &Destination{TemporaryTopic, "ID:c:2"},
			Timestamp: 20, Type: "order", Content: EncodeText(awkwardText), TargetConsumer: consumer, Redeliveries: 21, User: "alice",
			BrokerIn: 22, BrokerOut: 23, FirstOfGroup: true,
		}, "producerId=ID:c:3:4", "destination=queue://orders", "transactionId=TX:ID:c:9", "originalDestination=topic://t", "JMSMessageID=ID:c:3:4:5",
			"groupID=g", "groupSequence=18", "correlationId=c", "persistent=true", "expiration=19", "priority=9", "replyTo=temp-topic://ID:c:2",
			"timestamp=20", "type=order", "text="+awkwardText, "targetConsumerId=ID:c:1:2", "redeliveryCounter=21", "userID=alice",
			"brokerInTime=22", "brokerOutTime=23", "JMSXGroupFirstForConsumer=true"),
		of(&Message{Kind: TextMessage, ID: &MessageID{Text: "ID:own", Producer: producer}}, "JMSMessageID=ID:own", "text=null"),
		of(&Message{Kind: PlainMessage, Properties: must(EncodeMap(values))}, valueLines("property ")...),
		of(&Message{Kind: PlainMessage, Advisory: &DestinationInfo{Destination: orders}}, "class=class org.apache.activemq.command.ActiveMQMessage"),
		of(&Message{Kind: MapMessage, Content: must(EncodeMap(values))}, valueLines("entry ")...),
		of(&Message{Kind: StreamMessage, Content: must(EncodeStream(List{nil, Char('é'), awkwardText, longText, []byte{1}}))},
			"stream=[null, Character é, String "+awkwardText+", String "+longText+", byte[] 01]"),
		of(&Message{Kind: BytesMessage, Content: "\x00\xff", Compressed: true}, "JMSXMimeType=jms/bytes-message", "compressed=true"),
		of(&Message{Kind: ObjectMessage}, "JMSXMimeType=jms/object-message", "object=null"),
		of(&Message{Kind: BlobMessage, BlobURL: "file:b", BlobType: "a/b"}, "remoteBlobUrl=file:b", "mimeType=a/b"),
		of(&response, "correlationId=8"),
		of(&ExceptionResponse{response, failure}, "correlationId=8", "class=class org.apache.activemq.command.ExceptionResponse"),
		of(&DataArrayResponse{response, []Object{}}, "data=[]"),
		of(&DataArrayResponse{response, []Object{local, nil}}, "data=[TX:ID:c:9, null]"),
		of(&IntegerResponse{response, 3}, "result=3"),
	}
}

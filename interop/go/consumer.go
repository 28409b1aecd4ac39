package main

import (
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
)

var subscriptionTypes = map[string]pulsar.SubscriptionType{
	"Exclusive":  pulsar.Exclusive,
	"Failover":   pulsar.Failover,
	"Shared":     pulsar.Shared,
	"Key_Shared": pulsar.KeyShared,
}

var initialPositions = map[string]pulsar.SubscriptionInitialPosition{
	"Earliest": pulsar.SubscriptionPositionEarliest,
	"Latest":   pulsar.SubscriptionPositionLatest,
}

type subscribeArgs struct {
	Target          kept[pulsar.Client]
	Topic           string
	Pattern         string
	Subscription    string
	Type            string
	Position        string
	Inclusive       bool
	ReadCompacted   bool   `json:"read_compacted"`
	QueueSize       int    `json:"queue_size"`
	NackDelayMs     int    `json:"nack_delay_ms"`
	DeadLetterTopic string `json:"dead_letter_topic"`
	MaxRedeliveries uint32 `json:"max_redeliveries"`
}

type consumerArgs struct {
	Target    kept[pulsar.Consumer]
	Message   kept[pulsar.Message]
	MessageID kept[pulsar.MessageID] `json:"message_id"`
	TimeoutMs int                    `json:"timeout_ms"`
	Time      int64
}

func init() {
	command("subscribe", subscribe)
	command("receive", func(args consumerArgs) (any, error) {
		return describeNext(args.Target.object.Receive, args.TimeoutMs)
	})
	command("acknowledge", func(args consumerArgs) (any, error) {
		return nil, args.Target.object.Ack(args.Message.object)
	})
	command("acknowledge_cumulative", func(args consumerArgs) (any, error) {
		return nil, args.Target.object.AckCumulative(args.Message.object)
	})
	command("negative_acknowledge", func(args consumerArgs) (any, error) {
		args.Target.object.Nack(args.Message.object)
		return nil, nil
	})
	command("seek_to_id", func(args consumerArgs) (any, error) {
		return nil, args.Target.object.Seek(args.MessageID.object)
	})
	command("seek_to_time", func(args consumerArgs) (any, error) {
		return nil, args.Target.object.SeekByTime(time.UnixMilli(args.Time))
	})
	command("last_message_id", func(args consumerArgs) (any, error) {
		ids, err := args.Target.object.GetLastMessageIDs()
		if err != nil {
			return nil, err
		}
		return describeID(ids[0]), nil
	})
	command("unsubscribe", func(args consumerArgs) (any, error) {
		return nil, args.Target.object.Unsubscribe()
	})
}

func subscribe(args subscribeArgs) (any, error) {
	options := pulsar.ConsumerOptions{
		Topic:                          args.Topic,
		TopicsPattern:                  args.Pattern,
		AutoDiscoveryPeriod:            time.Second,
		SubscriptionName:               args.Subscription,
		Type:                           subscriptionTypes[args.Type],
		SubscriptionInitialPosition:    initialPositions[args.Position],
		StartMessageIDInclusive:        args.Inclusive,
		ReadCompacted:                  args.ReadCompacted,
		ReceiverQueueSize:              args.QueueSize,
		NackRedeliveryDelay:            milliseconds(args.NackDelayMs),
		AckWithResponse:                true,
		EnableBatchIndexAcknowledgment: true,
	}
	if args.DeadLetterTopic != "" {
		// Unlike the other clients, this one counts the first delivery too.
		options.DLQ = &pulsar.DLQPolicy{MaxDeliveries: args.MaxRedeliveries + 1, DeadLetterTopic: args.DeadLetterTopic}
	}
	consumer, err := args.Target.object.Subscribe(options)
	return keep(consumer), err
}

import re

import pulsar

from messages import describe_id, describe_next
from registry import command, keep, objects


@command
def subscribe(
    target,
    subscription,
    type,
    position,
    queue_size,
    nack_delay_ms,
    topic=None,
    pattern=None,
    dead_letter_topic=None,
    max_redeliveries=0,
    inclusive=False,
    read_compacted=False,
):
    dead_letters = None
    if max_redeliveries:
        dead_letters = pulsar.ConsumerDeadLetterPolicy(max_redeliveries, dead_letter_topic)
    consumer = objects[target].subscribe(
        topic or re.compile(pattern),
        subscription,
        consumer_type=getattr(pulsar.ConsumerType, type.replace("_", "")),
        initial_position=getattr(pulsar.InitialPosition, position),
        receiver_queue_size=queue_size,
        negative_ack_redelivery_delay_ms=nack_delay_ms,
        batch_index_ack_enabled=True,
        dead_letter_policy=dead_letters,
        start_message_id_inclusive=inclusive,
        is_read_compacted=read_compacted,
    )
    return keep(consumer)


@command
def receive(target, timeout_ms):
    return describe_next(objects[target].receive, timeout_ms)


@command
def acknowledge(target, message):
    objects[target].acknowledge(objects[message])


@command
def acknowledge_cumulative(target, message):
    objects[target].acknowledge_cumulative(objects[message])


@command
def negative_acknowledge(target, message):
    objects[target].negative_acknowledge(objects[message])


@command
def seek_to_id(target, message_id):
    objects[target].seek(objects[message_id])


@command
def seek_to_time(target, time):
    objects[target].seek(time)


@command
def last_message_id(target):
    return describe_id(objects[target].get_last_message_id())


@command
def unsubscribe(target):
    objects[target].unsubscribe()

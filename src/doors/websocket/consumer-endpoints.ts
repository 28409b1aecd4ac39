import { randomBytes } from 'node:crypto';
import type { TopicAddress } from '../../admission/admission.js';
import { GemingaError } from '../../base/errors.js';
import { MAX_SUBSCRIPTION_NAME_LENGTH, type Position } from '../../broker/api/index.js';
import { isDeadLetterName, strictNameProblem, type TopicName } from '../../naming/index.js';
import { SUBSCRIPTION_TYPES, type SubscriptionType } from '../../protocol/shared-types.js';
import { consumerSession, readerSession } from './consumer-commands.js';
import { ConsumerWindow } from './consumer-window.js';
import { type DeadLetterPolicy, DeadLetters, defaultDeadLetterTopic } from './dead-letters.js';
import type { ConsumerEndpoint } from './endpoints.js';
import { type PortableId, parseMessageId } from './message-id.js';
import { CRYPTO_FAILURE_ACTIONS, MessageStream, type Recipient } from './message-stream.js';
import type { Peer, Session } from './peer.js';
import { invalidQuery, type Query } from './query.js';
import { ReaderWindow } from './reader-window.js';
import { SourceSet, type TopicSelection } from './source-set.js';
import type { TopicAccess } from './topic-access.js';

const MAX_RECEIVER_QUEUE_SIZE = 1000;
const MIN_ACK_TIMEOUT_MS = 1000;
const DEFAULT_NACK_DELAY_MS = 60_000;

function queueSizeOf(query: Query): number {
  return Math.min(query.integer('receiverQueueSize') ?? Infinity, MAX_RECEIVER_QUEUE_SIZE) || 1;
}

function randomName(): string {
  return randomBytes(5).toString('hex');
}

function streamTo(recipient: Recipient, peer: Peer, access: TopicAccess, query: Query): MessageStream {
  return new MessageStream(
    peer,
    access,
    recipient,
    query.choice('cryptoFailureAction', CRYPTO_FAILURE_ACTIONS),
  );
}

function selectionOf(access: TopicAccess, { topic }: ConsumerEndpoint, query: Query): TopicSelection {
  if (topic) return { topics: [access.name(topic)] };
  const topics = query.text('topics');
  const pattern = query.text('topicsPattern');
  if (topics !== undefined && pattern === undefined)
    return { topics: topics.split(',').map((name) => access.name(name)) };
  if (pattern !== undefined && topics === undefined) return { pattern: access.name(pattern) };
  throw invalidQuery('Should set topics or topicsPattern, and not both');
}

function deadLetterPolicyOf(
  access: TopicAccess,
  { topic, subscription }: ConsumerEndpoint,
  type: SubscriptionType,
  query: Query,
): DeadLetterPolicy | undefined {
  const maxRedeliverCount = query.integer('maxRedeliverCount');
  const given = query.text('deadLetterTopic');
  if (!maxRedeliverCount) {
    if (given) throw invalidQuery('deadLetterTopic needs a maxRedeliverCount above 0');
    return undefined;
  }
  if (type !== 'Shared' && type !== 'Key_Shared')
    throw invalidQuery(
      `maxRedeliverCount needs a Shared or Key_Shared subscription: ${type} counts no redeliveries`,
    );
  const name = given || (topic && defaultDeadLetterTopic(access.name(topic).fullName, subscription));
  return { maxRedeliverCount, subscription, topic: name ? access.name(name) : undefined };
}

/** The topic is created at the first dead letter, which is too late to tell the client of a refusal. */
async function checkDeadLetterTopic(access: TopicAccess, name: TopicName): Promise<void> {
  await access.authorize('produce', name);
  const isDoubtful =
    access.broker.settings.current.strictTopicNameEnabled &&
    !isDeadLetterName(name) &&
    strictNameProblem(name, 'plain') !== undefined;
  if (isDoubtful) await access.find('produce', name, 'create');
}

/** A pattern that took in its own dead letters would hand them to the client again. */
function withoutDeadLetters(selection: TopicSelection, policy: DeadLetterPolicy | undefined): TopicSelection {
  if (!policy || 'topics' in selection) return selection;
  const ending = policy.topic?.fullName ?? defaultDeadLetterTopic('', policy.subscription);
  return { ...selection, excludes: ({ fullName }: TopicName): boolean => fullName.endsWith(ending) };
}

export async function openConsumer(
  peer: Peer,
  access: TopicAccess,
  endpoint: ConsumerEndpoint,
  query: Query,
): Promise<Session> {
  const selection = selectionOf(access, endpoint, query);
  const { subscription } = endpoint;
  if (subscription === '' || subscription.length > MAX_SUBSCRIPTION_NAME_LENGTH)
    throw new GemingaError(
      'invalid-value',
      `A subscription name has from 1 to ${MAX_SUBSCRIPTION_NAME_LENGTH} characters`,
    );
  const type = query.choice('subscriptionType', SUBSCRIPTION_TYPES);
  const policy = deadLetterPolicyOf(access, endpoint, type, query);
  const permits = queueSizeOf(query);
  const ackTimeoutMs = query.integer('ackTimeoutMillis') ?? 0;
  if (ackTimeoutMs > 0 && ackTimeoutMs < MIN_ACK_TIMEOUT_MS)
    throw invalidQuery(`ackTimeoutMillis is 0 for none, or at least ${MIN_ACK_TIMEOUT_MS}`);
  if (policy?.topic) await checkDeadLetterTopic(access, policy.topic);
  const window = new ConsumerWindow(peer, {
    size: query.flag('pullMode') ? undefined : permits,
    ackTimeoutMs,
    nackDelayMs: query.integer('negativeAckRedeliveryDelay') ?? DEFAULT_NACK_DELAY_MS,
    deadLetters: policy && new DeadLetters(access, policy),
  });
  const stream = streamTo(window, peer, access, query);
  window.onRoom = (): void => stream.wake();
  access.onEnd(() => window.close());
  const request = {
    name: subscription,
    properties: {},
    durable: query.choice('subscriptionMode', ['Durable', 'NonDurable']) === 'Durable',
    startAtEarliest: query.choice('subscriptionInitialPosition', ['Latest', 'Earliest']) === 'Earliest',
    consumer: {
      ...access.clientInfo(query.text('consumerName') || randomName()),
      type,
      priority: query.integer('priorityLevel') ?? 0,
      readCompacted: query.flag('readCompacted'),
    },
  };
  const sources = new SourceSet(peer, access, stream, withoutDeadLetters(selection, policy), {
    request,
    permits,
  });
  await sources.open();
  return consumerSession(peer, stream, sources, window);
}

/** The rest of a batch is in the same entry. */
function positionAfter({ ledgerId, entryId, batchIndex = -1 }: PortableId): Position {
  return { ledgerId, entryId: Number(entryId) + (batchIndex < 0 ? 1 : 0) };
}

export async function openReader(
  peer: Peer,
  access: TopicAccess,
  address: TopicAddress,
  query: Query,
): Promise<Session> {
  const topic = access.name(address);
  const start = query.base64Text('messageId') || 'latest';
  const startAfter = start === 'earliest' || start === 'latest' ? undefined : parseMessageId(start);
  const permits = queueSizeOf(query);
  const window = new ReaderWindow(peer, permits, startAfter);
  const stream = streamTo(window, peer, access, query);
  // The role goes first, as the subscription mode Prefix demands.
  const subscription = [access.caller.role, 'reader', randomName()].filter(Boolean).join('-');
  // The serialized forms of earliest and latest name no entry, and so suit every partition.
  const namesEntry = startAfter && typeof startAfter.ledgerId === 'number' && startAfter.ledgerId >= 0;
  if (namesEntry && (await access.findIfPresent({ subscription }, topic))?.kind === 'partitioned')
    throw invalidQuery(
      'A messageId is a place in one partition. Read that partition, or start at earliest or latest',
    );
  const request = {
    name: subscription,
    properties: {},
    durable: false,
    startAtEarliest: start === 'earliest',
    startAt: startAfter && positionAfter(startAfter),
    consumer: {
      ...access.clientInfo(query.text('readerName') || randomName()),
      type: 'Exclusive',
      priority: 0,
      readCompacted: query.flag('readCompacted'),
    },
  } as const;
  const sources = new SourceSet(peer, access, stream, { topics: [topic] }, { request, permits });
  await sources.open();
  return readerSession(peer, stream, sources, window);
}

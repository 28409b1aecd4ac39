import { Admission } from '../admission/admission.js';
import { NameMonitor } from '../admission/name-monitor.js';
import type { Logger } from '../base/logger.js';
import { SocketBudget } from '../base/socket-budget.js';
import { Tally } from '../base/tally.js';
import { bootstrapCatalog } from '../catalog/bootstrap.js';
import { Catalog } from '../catalog/catalog.js';
import { refreshSettings } from '../catalog/dynamic-settings.js';
import type { BrokerAddress, BrokerUrls } from '../cluster/member.js';
import type { Settings } from '../settings/definitions.js';
import { dynamicSettingNames, LiveSettings } from '../settings/live-settings.js';
import type { Storage } from '../storage/contract.js';
import { Tasks } from './operations/tasks.js';
import { TopicOperations } from './operations/topic-operations.js';
import { localPlacement, type Placement } from './placement/placement.js';
import { CatalogFollower } from './topics/catalog-follower.js';
import { LoadedPartitions } from './topics/loaded-partitions.js';
import { TransactionService } from './transactions/transaction-service.js';
import { Housekeeping } from './upkeep/housekeeping.js';

/** All that the doors use. */
export class Broker {
  readonly logger: Logger;
  readonly settings: LiveSettings;
  readonly catalog: Catalog;
  readonly admission: Admission;
  readonly loaded: LoadedPartitions;
  readonly topics: TopicOperations;
  readonly tasks: Tasks;
  readonly transactions: TransactionService;
  readonly sockets: SocketBudget;
  /** Binary connections, counted only under `brokerMaxConnectionsPerIp`. */
  readonly connectionsByHost = new Tally<string>();
  readonly placement: Placement;
  /** Known once the ports are open. */
  urls: BrokerUrls = { serviceUrl: '', webServiceUrl: '' };
  /** Sockets close next. A client that is also told of its dropped producers and consumers may reconnect twice. */
  isClosing = false;
  readonly #housekeeping: Housekeeping;
  /** Keeps generated producer names apart from those of earlier runs. */
  readonly #runId = Math.floor(Math.random() * 2 ** 40);
  #producersNamed = 0;

  static async open(
    storage: Storage,
    initial: Settings,
    logger: Logger,
    placement = localPlacement(),
  ): Promise<Broker> {
    const catalog = new Catalog(storage.catalog);
    const settings = new LiveSettings(initial);
    await bootstrapCatalog(catalog, initial.clusterName, !placement.isShared);
    await refreshSettings(catalog, settings);
    for (const name of dynamicSettingNames()) {
      const value = settings.current[name];
      if (value !== initial[name])
        logger.info({ name, value }, 'A stored dynamic setting overrides the configuration');
    }
    const broker = new Broker(storage, catalog, settings, logger, placement);
    await broker.transactions.start().catch(async (error) => {
      await broker.close();
      throw error;
    });
    return broker;
  }

  private constructor(
    storage: Storage,
    catalog: Catalog,
    settings: LiveSettings,
    logger: Logger,
    placement: Placement,
  ) {
    this.logger = logger;
    this.settings = settings;
    this.catalog = catalog;
    this.placement = placement;
    this.sockets = new SocketBudget(settings.current.maxSocketBufferSizeInMB * 1024 * 1024);
    this.loaded = new LoadedPartitions(storage, catalog, settings, logger, placement);
    this.tasks = new Tasks(this);
    this.topics = new TopicOperations(this);
    this.transactions = new TransactionService(storage, this);
    this.admission = new Admission({
      catalog,
      settings,
      names: new NameMonitor(logger),
      hasSubscription: (topic, name) => this.topics.hasSubscription(topic, name),
    });
    this.#housekeeping = new Housekeeping(this);
    catalog.applyChangesWith(
      new CatalogFollower(catalog, this.loaded.ruleFeed, {
        settings,
        logger,
        access: this.admission.access,
        loadedTopics: () => this.loaded.all(),
      }),
    );
    placement.follow(catalog, this.loaded);
  }

  get address(): BrokerAddress {
    const { clusterName, advertisedListeners, internalListenerName } = this.settings.current;
    return { urls: this.urls, clusterName, advertisedListeners, internalListenerName };
  }

  generateProducerName(): string {
    return `${this.settings.current.clusterName}-${this.#runId}-${this.#producersNamed++}`;
  }

  async close(): Promise<void> {
    this.isClosing = true;
    await this.placement.leave(async () => {
      await this.#housekeeping.stop();
      await this.transactions.close();
      await this.loaded.close();
    });
  }
}

package fedq.yarn;

import java.util.Iterator;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.CSQueue;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.CapacitySchedulerConfiguration;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.policy.PriorityUtilizationQueueOrderingPolicy;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.policy.QueueOrderingPolicy;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Serves a parent's children by their federated targets under a lease, and as the site did before without one. */
public final class FederatedQueueOrder implements QueueOrderingPolicy {
  private static final Logger LOG = LoggerFactory.getLogger(FederatedQueueOrder.class);
  private static final AtomicBoolean FAULT_LOGGED = new AtomicBoolean();

  /** The RM gives an ordering policy no configuration, so the edit policy keeps this current. */
  private static volatile String stockName;

  private volatile List<CSQueue> queues;
  private volatile Stock stock;

  /** Called by the RM for each parent. */
  public FederatedQueueOrder() {
    if (stockName == null) {
      stockName = new YarnConfiguration().getTrimmed(Settings.FALLBACK_ORDERING, "");
    }
  }

  static void fallBackTo(String name) {
    stockName = name;
  }

  static QueueOrderingPolicy newStockOrder(String name) throws ReflectiveOperationException {
    switch (name) {
      case "":
      case CapacitySchedulerConfiguration.QUEUE_UTILIZATION_ORDERING_POLICY:
        return new PriorityUtilizationQueueOrderingPolicy(false);
      case CapacitySchedulerConfiguration.QUEUE_PRIORITY_UTILIZATION_ORDERING_POLICY:
        return new PriorityUtilizationQueueOrderingPolicy(true);
      default:
        if (name.equals(FederatedQueueOrder.class.getName())) {
          throw new IllegalArgumentException("the policy cannot be its own fallback");
        }
        return Class.forName(name).asSubclass(QueueOrderingPolicy.class).getConstructor().newInstance();
    }
  }

  @Override
  public void setQueues(List<CSQueue> children) {
    // The RM adds dynamic queues to this very list, so it must not be copied here.
    queues = children;
    stock = new Stock(stockName, children);
  }

  @Override
  public Iterator<CSQueue> getAssignmentIterator(String partition) {
    Lease lease = Lease.current();
    if (lease != null) {
      try {
        return lease.order(queues.toArray(new CSQueue[0]), partition).iterator();
      } catch (RuntimeException | LinkageError e) {
        // An exception on this path would end the RM.
        if (!FAULT_LOGGED.getAndSet(true)) {
          LOG.error("Cannot order queues by their targets, so using the stock order", e);
        }
      }
    }
    if (!stock.name.equals(stockName)) {
      setQueues(queues);
    }
    return stock.policy.getAssignmentIterator(partition);
  }

  /** Returns the class's name, by which the parents below inherit it. */
  @Override
  public String getConfigName() {
    return FederatedQueueOrder.class.getName();
  }

  private static final class Stock {
    final String name;
    final QueueOrderingPolicy policy;

    Stock(String name, List<CSQueue> children) {
      this.name = name;
      QueueOrderingPolicy named;
      try {
        named = newStockOrder(name);
      } catch (ReflectiveOperationException | RuntimeException | LinkageError e) {
        // Settings reports it to the agent.
        named = new PriorityUtilizationQueueOrderingPolicy(false);
      }
      policy = named;
      policy.setQueues(children);
    }
  }
}

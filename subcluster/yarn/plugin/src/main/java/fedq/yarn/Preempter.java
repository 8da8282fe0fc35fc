package fedq.yarn;

import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.apache.hadoop.yarn.api.records.ContainerId;
import org.apache.hadoop.yarn.server.resourcemanager.rmcontainer.RMContainer;
import org.apache.hadoop.yarn.server.resourcemanager.rmcontainer.RMContainerState;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.SchedulerApplicationAttempt;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.CSQueue;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.CapacityScheduler;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.event.ContainerPreemptEvent;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.event.SchedulerEventType;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Gives notices and kills. The RM would carry out anything, so this is the last check on the agent. */
final class Preempter {
  private static final Logger LOG = LoggerFactory.getLogger(Preempter.class);

  private final CapacityScheduler scheduler;
  /** When each open notice was given, on the clock of {@link System#nanoTime}. */
  private final Map<String, Long> noticed = new HashMap<>();
  /** Kills that may still be in the RM's event queue. An id alone would not do: a reservation that is met passes it on. */
  private final Map<String, RMContainer> killed = new HashMap<>();

  Preempter(CapacityScheduler scheduler) {
    this.scheduler = scheduler;
  }

  static boolean isMaster(SchedulerApplicationAttempt application, RMContainer container) {
    // The RM marks a master's container only some time after it has granted it.
    return container.getState() != RMContainerState.RESERVED
        && (application.isWaitingForAMContainer() || container.isAMContainer());
  }

  boolean isLeaving(String id, RMContainer container) {
    return killed.get(id) == container;
  }

  void dropNotices() {
    noticed.clear();
  }

  /** Carries out the orders of a lease, and returns why each kill that it refused was refused. */
  Map<String, String> obey(Messages.Orders orders, long now) {
    noticed.keySet().retainAll(orders.notices.keySet());
    killed.entrySet().removeIf(kill -> {
      Victim victim = find(kill.getKey());
      return victim == null || victim.container != kill.getValue();
    });
    Map<String, String> refused = new HashMap<>();
    // Kills come first, so that none can follow its notice within one exchange.
    for (String id : orders.kills) {
      Victim victim = find(id);
      if (victim == null || killed.containsKey(id)) {
        continue;
      }
      String objection = objection(id, victim, orders, now);
      if (objection != null) {
        refused.put(id, objection);
        continue;
      }
      LOG.info("Preempting {} of {}", id, victim.queue().getQueuePath());
      killed.put(id, victim.container);
      send(victim, victim.state == RMContainerState.RESERVED
          ? SchedulerEventType.KILL_RESERVED_CONTAINER : SchedulerEventType.MARK_CONTAINER_FOR_KILLABLE);
    }
    for (String id : orders.notices.keySet()) {
      if (!noticed.containsKey(id) && !killed.containsKey(id)) {
        giveNotice(id, now);
      }
    }
    return refused;
  }

  private String objection(String id, Victim victim, Messages.Orders orders, long now) {
    if (victim.queue().getPreemptionDisabled()) {
      return "its queue has preemption disabled";
    }
    if (victim.master && !orders.preemptMasters) {
      return "it is an application master";
    }
    if (victim.state != RMContainerState.RUNNING) {
      return null;
    }
    Long since = noticed.get(id);
    if (since == null) {
      return "it has had no notice";
    }
    return TimeUnit.NANOSECONDS.toMillis(now - since) < orders.notices.get(id) ? "its grace period is not over" : null;
  }

  private void giveNotice(String id, long now) {
    Victim victim = find(id);
    // A notice for a container that is not running, or for a master, crashes some masters. A master's grace runs unsaid.
    if (victim == null || victim.state != RMContainerState.RUNNING || victim.queue().getPreemptionDisabled()) {
      return;
    }
    noticed.put(id, now);
    if (!victim.master) {
      LOG.info("Giving notice for {} of {}", id, victim.queue().getQueuePath());
      send(victim, SchedulerEventType.MARK_CONTAINER_FOR_PREEMPTION);
    }
  }

  @SuppressWarnings("unchecked") // Hadoop 3.3 declares the handler without its type.
  private void send(Victim victim, SchedulerEventType type) {
    scheduler.getRMContext().getDispatcher().getEventHandler()
        .handle(new ContainerPreemptEvent(victim.application.getApplicationAttemptId(), victim.container, type));
  }

  private Victim find(String name) {
    ContainerId id = ContainerId.fromString(name);
    SchedulerApplicationAttempt application = scheduler.getCurrentAttemptForContainer(id);
    if (application == null) {
      return null;
    }
    RMContainer live = application.getRMContainer(id);
    if (live != null) {
      return new Victim(application, live);
    }
    for (RMContainer reserved : application.getReservedContainers()) {
      if (id.equals(reserved.getContainerId())) {
        return new Victim(application, reserved);
      }
    }
    return null;
  }

  private static final class Victim {
    final SchedulerApplicationAttempt application;
    final RMContainer container;
    final RMContainerState state;
    final boolean master;

    Victim(SchedulerApplicationAttempt application, RMContainer container) {
      this.application = application;
      this.container = container;
      state = container.getState();
      master = isMaster(application, container);
    }

    CSQueue queue() {
      return (CSQueue) application.getQueue();
    }
  }
}

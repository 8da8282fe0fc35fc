package fedq.yarn;

import java.util.concurrent.TimeUnit;
import org.apache.hadoop.ha.HAServiceProtocol.HAServiceState;
import org.apache.hadoop.yarn.api.records.Container;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.RMApp;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.attempt.RMAppAttempt;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.CapacityScheduler;

/**
 * Tells when an RM that has taken over knows its cluster. Until then it has some of the nodes and usage but all the
 * demand, which would look like cause to kill. Its own wait of 10 s is too short for nodes that retry every 30 s.
 */
final class Readiness {
  private static final long QUIET = TimeUnit.SECONDS.toNanos(5);
  private static final long LONGEST_WAIT = TimeUnit.SECONDS.toNanos(90);

  private final CapacityScheduler scheduler;
  private boolean ready;
  /** When the RM was first seen waiting for its nodes, or null if it never was. */
  private Long recoveringSince;
  private int nodes;
  private long lastArrival;

  Readiness(CapacityScheduler scheduler) {
    this.scheduler = scheduler;
  }

  boolean isActive() {
    return scheduler.getRMContext().getHAServiceState() == HAServiceState.ACTIVE;
  }

  /** The time is on the clock of {@link System#nanoTime}. */
  boolean isReady(long now) {
    if (!isActive()) {
      return false;
    }
    ready = ready || hasRecovered(now);
    return ready;
  }

  private boolean hasRecovered(long now) {
    if (scheduler.getNumClusterNodes() > nodes) {
      nodes = scheduler.getNumClusterNodes();
      lastArrival = now;
    }
    // Asked of a standby, this would end the RM's wait for its nodes before it has begun.
    if (!scheduler.getRMContext().isSchedulerReadyForAllocatingContainers()) {
      recoveringSince = recoveringSince == null ? Long.valueOf(now) : recoveringSince;
      return false;
    }
    return recoveringSince == null || now - recoveringSince >= LONGEST_WAIT
        || nodes > 0 && now - lastArrival >= QUIET && !missesANodeOfAMaster();
  }

  /** Masters' containers are all that the RM's store says of the nodes that it had. */
  private boolean missesANodeOfAMaster() {
    for (RMApp application : scheduler.getRMContext().getRMApps().values()) {
      RMAppAttempt attempt = application.isAppInCompletedStates() ? null : application.getCurrentAppAttempt();
      Container master = attempt == null ? null : attempt.getMasterContainer();
      if (master != null && scheduler.getNode(master.getNodeId()) == null) {
        return true;
      }
    }
    return false;
  }
}

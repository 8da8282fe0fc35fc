package fedq.yarn;

import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.apache.hadoop.util.ReflectionUtils;
import org.apache.hadoop.yarn.server.resourcemanager.monitor.SchedulingEditPolicy;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.CapacityScheduler;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Runs the site's former monitor policies while fedq does not steer. Stock preemption would kill whatever fedq has
 * placed above local guarantees, so it waits out a delay after a lease, and after the RM has become active.
 * All times are on the clock of {@link System#nanoTime}.
 */
final class Fallback {
  private static final Logger LOG = LoggerFactory.getLogger(Fallback.class);

  private final CapacityScheduler scheduler;
  private final Map<String, Running> running = new HashMap<>();
  /** When the delay began, or null if there is none to wait out. */
  private Long quietSince;
  private boolean everLeased;

  /** Starts the delay: the RM that was active before may have held a lease. */
  Fallback(CapacityScheduler scheduler, long now) {
    this.scheduler = scheduler;
    quietSince = now;
  }

  void leased(long now) {
    quietSince = now;
    everLeased = true;
  }

  /** The planners say that this sub-cluster is only observed, so no lease is on its way. */
  void observed() {
    if (!everLeased) {
      quietSince = null;
    }
  }

  void run(Settings settings, long now) {
    boolean due = quietSince == null
        || Lease.current() == null && TimeUnit.NANOSECONDS.toMillis(now - quietSince) >= settings.fallbackDelayMillis;
    // A paused policy is dropped. It would come back with its old notices, and kill without new ones.
    running.keySet().removeIf(name -> !settings.fallbackPolicies.contains(name) || !due && !managesQueues(name));
    for (String name : settings.fallbackPolicies) {
      try {
        if (due || managesQueues(name)) {
          runOne(name, settings, now);
        }
      } catch (ClassNotFoundException | RuntimeException | LinkageError e) {
        if (settings.faults.putIfAbsent(Settings.FALLBACK_POLICIES, e.toString()) == null) {
          LOG.error("The fallback policy {} failed", name, e);
        }
      }
    }
  }

  /** Returns the class of a fallback policy. */
  static Class<? extends SchedulingEditPolicy> load(String name) throws ClassNotFoundException {
    if (name.equals(FederatedPreemptionPolicy.class.getName())) {
      throw new IllegalArgumentException("the policy cannot be its own fallback");
    }
    return Class.forName(name).asSubclass(SchedulingEditPolicy.class);
  }

  /** These stock policies preempt nothing, and dynamic queues need them at all times. */
  private static boolean managesQueues(String name) {
    return name.endsWith(".QueueManagementDynamicEditPolicy") || name.endsWith(".AutoCreatedQueueDeletionPolicy");
  }

  private void runOne(String name, Settings settings, long now) throws ClassNotFoundException {
    Running one = running.get(name);
    if (one == null) {
      LOG.info("Running the fallback policy {}", name);
      one = new Running(ReflectionUtils.newInstance(load(name), null), now);
      one.policy.init(settings.source, scheduler.getRMContext(), scheduler);
      running.put(name, one);
    }
    // Half a tick's allowance keeps a tick that comes a moment early from costing a whole one.
    if (TimeUnit.NANOSECONDS.toMillis(one.next - now) <= settings.intervalMillis / 2) {
      one.next = now + TimeUnit.MILLISECONDS.toNanos(one.policy.getMonitoringInterval());
      one.policy.editSchedule();
    }
  }

  private static final class Running {
    final SchedulingEditPolicy policy;
    long next;

    Running(SchedulingEditPolicy policy, long next) {
      this.policy = policy;
      this.next = next;
    }
  }
}

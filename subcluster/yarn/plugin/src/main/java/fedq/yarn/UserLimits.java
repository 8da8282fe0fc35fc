package fedq.yarn;

import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.Map;
import java.util.Set;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.CSQueue;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.CapacityScheduler;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.CapacitySchedulerConfiguration;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.UsersManager;

/** Lifts leaves' user-limit-factor in memory, so that one user can hold a target above the local guarantee. */
final class UserLimits {
  private static final String PREFIX = CapacitySchedulerConfiguration.PREFIX;
  private static final String KEY = CapacitySchedulerConfiguration.USER_LIMIT_FACTOR;

  private final CapacityScheduler scheduler;
  private final Set<CSQueue> lifted = Collections.newSetFromMap(new IdentityHashMap<>());

  UserLimits(CapacityScheduler scheduler) {
    this.scheduler = scheduler;
  }

  /** Returns the site's own factor. No value is saved, since a refresh may change it at any time. */
  float configured(CSQueue leaf) {
    if (!lifted.contains(leaf)) {
      return Queues.users(leaf).getUserLimitFactor();
    }
    Configuration effective = Queues.effectiveConfiguration(leaf);
    if (effective != null) {
      return effective.getFloat(PREFIX + leaf.getQueuePath() + "." + KEY, effective.getFloat(PREFIX + KEY, 1));
    }
    String owner = Queues.isDynamic(leaf) ? leaf.getParent().getQueuePath() + ".leaf-queue-template" : leaf.getQueuePath();
    return scheduler.getConfiguration().getFloat(PREFIX + owner + "." + KEY, 1);
  }

  /** Raises these leaves to their factors, and gives every other its own again. */
  void lift(Map<String, Float> factors) {
    Map<CSQueue, Float> wanted = new IdentityHashMap<>();
    for (CSQueue leaf : lifted) {
      wanted.put(leaf, 0f);
    }
    factors.forEach((path, factor) -> {
      CSQueue leaf = scheduler.getQueue(path);
      // A reservation's factor is not in the configuration, so it could not be restored.
      if (leaf != null && Queues.isLeaf(leaf) && !Queues.is(leaf, "ReservationQueue")) {
        wanted.put(leaf, factor);
      }
    });
    wanted.forEach(this::set);
  }

  private void set(CSQueue leaf, float wanted) {
    float own = configured(leaf);
    float factor = own < 0 ? own : Math.max(own, wanted);
    UsersManager users = Queues.users(leaf);
    if (users.getUserLimitFactor() != factor) {
      lifted.add(leaf);
      users.setUserLimitFactor(factor);
      users.userLimitNeedsRecompute();
    } else if (factor == own) {
      // A leaf is let go only when it is seen to be right, which repairs a restore that raced with a refresh.
      lifted.remove(leaf);
    }
  }
}

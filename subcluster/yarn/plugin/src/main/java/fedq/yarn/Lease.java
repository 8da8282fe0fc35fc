package fedq.yarn;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import org.apache.hadoop.yarn.api.records.ApplicationId;
import org.apache.hadoop.yarn.api.records.ResourceInformation;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.CSQueue;

/** The order of service until a deadline. It never changes once made, so the allocation threads need no lock. */
final class Lease {
  /** Static, because the RM makes the ordering policies itself, anew at each refresh. */
  private static volatile Lease granted;

  final Set<ApplicationId> deferred = new HashSet<>();

  private final long deadline;
  private final boolean draining;
  /** By partition. A queue keeps its identity across a refresh, and its path is costly to ask for. */
  private final Map<String, Map<CSQueue, Standing>> standings = new HashMap<>();

  /** The deadline is on the clock of {@link System#nanoTime}. Queues that {@code find} does not know are skipped. */
  Lease(Messages.Orders orders, long deadline, Function<String, CSQueue> find) {
    this.deadline = deadline;
    draining = orders.draining;
    orders.deferred.forEach(id -> deferred.add(ApplicationId.fromString(id)));
    for (Messages.Share share : orders.shares) {
      CSQueue leaf = find.apply(share.queue);
      if (leaf == null || !Queues.isLeaf(leaf)) {
        continue;
      }
      Standing own = standing(share.partition, leaf);
      own.withheld = share.withheld;
      own.ceiling = Arrays.stream(share.ceiling).anyMatch(amount -> amount > 0) ? share.ceiling : null;
      for (CSQueue queue = leaf; queue != null; queue = queue.getParent()) {
        standing(share.partition, queue).include(share, leaf);
      }
    }
    standings.values().forEach(partition -> partition.values().forEach(Standing::chooseNext));
    for (Messages.Place place : orders.capped) {
      CSQueue queue = find.apply(place.queue);
      if (queue != null) {
        standing(place.partition, queue).capped = true;
      }
    }
  }

  /** Replaces the lease. Null ends it. */
  static void grant(Lease lease) {
    granted = lease;
  }

  /** Returns the lease in force, or null. */
  static Lease current() {
    Lease lease = granted;
    return lease != null && lease.deadline - System.nanoTime() > 0 ? lease : null;
  }

  /** Returns those of the siblings that may be served, in order. */
  List<CSQueue> order(CSQueue[] siblings, String partition) {
    if (draining || siblings.length == 0) {
      return Collections.emptyList();
    }
    Map<CSQueue, Standing> known = standings.getOrDefault(partition, Collections.emptyMap());
    boolean cappedAbove = false;
    for (CSQueue above = siblings[0].getParent(); above != null; above = above.getParent()) {
      cappedAbove |= known.getOrDefault(above, Standing.NONE).capped;
    }
    // Usage changes under the sort, which must see keys that stay put.
    List<Turn> turns = new ArrayList<>(siblings.length);
    for (CSQueue queue : siblings) {
      Standing standing = known.getOrDefault(queue, Standing.NONE);
      ResourceInformation[] used = used(queue, partition);
      boolean capped = (cappedAbove || standing.capped) && Queues.isLeaf(queue) && standing.isFilledBy(used);
      if (standing.withheld || capped) {
        continue;
      }
      if (standing.hasIdeal) {
        turns.add(new Turn(queue, anyShort(standing.first, known, partition) ? 0 : 1, standing.load(used, standing.next)));
      } else {
        turns.add(new Turn(queue, 2, used[0].getValue()));
      }
    }
    Collections.sort(turns);
    List<CSQueue> order = new ArrayList<>(turns.size());
    for (Turn turn : turns) {
      order.add(turn.queue);
    }
    return order;
  }

  private static boolean anyShort(List<CSQueue> leaves, Map<CSQueue, Standing> known, String partition) {
    for (CSQueue leaf : leaves) {
      if (!known.get(leaf).isMetBy(used(leaf, partition))) {
        return true;
      }
    }
    return false;
  }

  private static ResourceInformation[] used(CSQueue queue, String partition) {
    return queue.getQueueResourceUsage().getUsed(partition).getResources();
  }

  private Standing standing(String partition, CSQueue queue) {
    return standings.computeIfAbsent(partition, key -> new IdentityHashMap<>()).computeIfAbsent(queue, key -> new Standing());
  }

  /** One queue in one partition: a leaf's share, or the sum of those below a parent. */
  private static final class Standing {
    static final long[] NOTHING = {};
    static final ResourceInformation[] NO_USAGE = {};
    static final Standing NONE = new Standing();

    long[] ideal = NOTHING;
    /** Null where a leaf is capped at its ideal. */
    long[] ceiling;
    long[] next = NOTHING;
    final List<long[]> leavesNext = new ArrayList<>(1);
    boolean hasIdeal;
    boolean withheld;
    boolean capped;
    /** The leaves at or below it that go first while they are short. */
    List<CSQueue> first = Collections.emptyList();

    void include(Messages.Share share, CSQueue leaf) {
      if (ideal.length < share.ideal.length) {
        ideal = Arrays.copyOf(ideal, share.ideal.length);
      }
      for (int i = 0; i < share.ideal.length; i++) {
        ideal[i] += share.ideal[i];
        hasIdeal |= ideal[i] > 0;
      }
      if (share.next.length > 0) {
        leavesNext.add(share.next);
      }
      if (share.first) {
        first = first.isEmpty() ? new ArrayList<>() : first;
        first.add(leaf);
      }
    }

    /** The smallest container is the one that takes the least of the ideal, in whichever resource it takes most. */
    void chooseNext() {
      double least = Double.POSITIVE_INFINITY;
      for (long[] size : leavesNext) {
        double part = load(NO_USAGE, size);
        if (part < least) {
          least = part;
          next = size;
        }
      }
    }

    boolean isMetBy(ResourceInformation[] used) {
      return !hasIdeal || load(used, NOTHING) >= 1;
    }

    boolean isFilledBy(ResourceInformation[] used) {
      return ceiling == null ? isMetBy(used) : ratio(used, NOTHING, ceiling) >= 1;
    }

    double load(ResourceInformation[] used, long[] more) {
      return ratio(used, more, ideal);
    }

    /** Returns the largest ratio of usage, with more added, to a level. */
    private static double ratio(ResourceInformation[] used, long[] more, long[] level) {
      double ratio = 0;
      for (int i = 0; i < level.length; i++) {
        if (level[i] > 0) {
          ratio = Math.max(ratio, (double) ((i < used.length ? used[i].getValue() : 0) + (i < more.length ? more[i] : 0)) / level[i]);
        }
      }
      return ratio;
    }
  }

  private static final class Turn implements Comparable<Turn> {
    final CSQueue queue;
    /** 0 while it goes first, 1 with an ideal, 2 without. */
    final int rank;
    final double load;

    Turn(CSQueue queue, int rank, double load) {
      this.queue = queue;
      this.rank = rank;
      this.load = load;
    }

    @Override
    public int compareTo(Turn other) {
      return rank != other.rank ? Integer.compare(rank, other.rank) : Double.compare(load, other.load);
    }
  }
}

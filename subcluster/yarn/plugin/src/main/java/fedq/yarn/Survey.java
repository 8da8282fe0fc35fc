package fedq.yarn;

import static fedq.yarn.Messages.amounts;

import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import org.apache.hadoop.yarn.api.records.ApplicationId;
import org.apache.hadoop.yarn.api.records.ExecutionType;
import org.apache.hadoop.yarn.api.records.NodeState;
import org.apache.hadoop.yarn.api.records.ResourceRequest;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.RMApp;
import org.apache.hadoop.yarn.server.resourcemanager.rmcontainer.RMContainer;
import org.apache.hadoop.yarn.server.resourcemanager.rmcontainer.RMContainerState;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.SchedulerApplication;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.SchedulerNode;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.CSQueue;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.CapacityScheduler;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.UsersManager;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.common.PendingAsk;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.common.fica.FiCaSchedulerApp;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.placement.AppPlacementAllocator;
import org.apache.hadoop.yarn.server.scheduler.SchedulerRequestKey;

/**
 * One look at the scheduler, which never takes the scheduler's lock. Usage, free room and the list of containers all
 * come from one copy of each node's containers, so they agree. Requests are read after it, so that a container that
 * is granted meanwhile is missed, never counted twice.
 */
final class Survey {
  final List<Messages.Node> nodes = new ArrayList<>();

  private final CapacityScheduler scheduler;
  private final Set<String> partitions = new TreeSet<>(Collections.singleton(""));
  private final Map<ApplicationId, List<Placed>> containers = new HashMap<>();
  /** By leaf. An application drops out of its leaf's own list while that is reordered. */
  private final Map<Object, List<FiCaSchedulerApp>> applications = new IdentityHashMap<>();

  Survey(CapacityScheduler scheduler) {
    this.scheduler = scheduler;
    for (SchedulerNode node : scheduler.getAllNodes()) {
      addNode(node);
    }
    for (SchedulerApplication<FiCaSchedulerApp> application : scheduler.getSchedulerApplications().values()) {
      FiCaSchedulerApp attempt = application.getCurrentAppAttempt();
      if (attempt != null) {
        applications.computeIfAbsent(attempt.getQueue(), queue -> new ArrayList<>()).add(attempt);
      }
    }
  }

  private void addNode(SchedulerNode node) {
    Messages.Node row = new Messages.Node();
    nodes.add(row);
    row.id = node.getNodeID().toString();
    row.name = node.getNodeName();
    row.rack = node.getRackName();
    row.partition = node.getPartition();
    partitions.add(row.partition);
    row.size = amounts(node.getTotalResource());
    row.free = row.size.clone();
    row.closed = node.getRMNode().getState() != NodeState.RUNNING;
    RMContainer reservation = node.getReservedContainer();
    for (RMContainer container : node.getCopiedListOfRunningContainers()) {
      // A node keeps a container that has ended until its NodeManager confirms that, but the room is as good as free.
      Phase phase = Phase.of(container.getState());
      if (phase != null && container.getExecutionType() != ExecutionType.OPPORTUNISTIC) {
        add(row.free, place(container, row, phase).size, -1);
      }
    }
    FiCaSchedulerApp holder = reservation == null ? null : scheduler.getApplicationAttempt(reservation.getApplicationAttemptId());
    // A reservation that has just been met is on the list above.
    if (holder != null && node.getReservedContainer() == reservation) {
      place(reservation, row, Phase.RESERVED);
      row.reservedFor = ((CSQueue) holder.getQueue()).getQueuePath();
    }
  }

  private Placed place(RMContainer container, Messages.Node node, Phase phase) {
    Placed placed = new Placed(container, node, phase);
    containers.computeIfAbsent(container.getApplicationAttemptId().getApplicationId(), id -> new ArrayList<>()).add(placed);
    return placed;
  }

  private List<Placed> containersOf(FiCaSchedulerApp application) {
    return containers.getOrDefault(application.getApplicationId(), Collections.emptyList());
  }

  /** Adds a queue and all below it. */
  void addQueues(CSQueue queue, UserLimits userLimits, List<Messages.Queue> rows) {
    Messages.Queue row = new Messages.Queue();
    rows.add(row);
    row.path = queue.getQueuePath();
    row.leaf = Queues.isLeaf(queue);
    row.priority = queue.getPriority().getPriority();
    row.preemptionDisabled = queue.getPreemptionDisabled();
    row.dynamic = Queues.isDynamic(queue);
    for (String partition : partitions) {
      Messages.Limit limit = new Messages.Limit();
      limit.partition = partition;
      limit.guaranteed = amounts(queue.getQueueResourceQuotas().getEffectiveMinResource(partition));
      limit.maximum = amounts(queue.getQueueResourceQuotas().getEffectiveMaxResource(partition));
      limit.masters = row.leaf ? amounts(queue.getQueueResourceUsage().getAMLimit(partition)) : null;
      row.limits.add(limit);
    }
    if (!row.leaf) {
      row.autoCreates = Queues.autoCreates(queue);
      row.ordering = Queues.ordering(queue);
      for (CSQueue child : queue.getChildQueues()) {
        addQueues(child, userLimits, rows);
      }
    } else if (applications.containsKey(queue)) {
      row.work = work(queue, userLimits);
    }
  }

  private Messages.Work work(CSQueue leaf, UserLimits userLimits) {
    Messages.Work work = new Messages.Work();
    work.userLimitFactor = userLimits.configured(leaf);
    UsersManager users = Queues.users(leaf);
    work.factorInForce = users.getUserLimitFactor();
    Set<Object> heldBack = new HashSet<>(Queues.heldBack(leaf));
    Set<Object> inOrder = new LinkedHashSet<>(Queues.activated(leaf));
    inOrder.addAll(applications.get(leaf));
    for (Object each : inOrder) {
      FiCaSchedulerApp application = (FiCaSchedulerApp) each;
      Messages.Application row = new Messages.Application();
      row.id = application.getApplicationId().toString();
      row.user = application.getUser();
      UsersManager.User user = users.getUser(row.user);
      row.userWeight = user == null ? 1 : user.getWeight();
      row.inactive = heldBack.contains(application) || !application.isRunnable();
      addHoldings(application, row);
      addAsks(application, row);
      work.applications.add(row);
    }
    return work;
  }

  private void addHoldings(FiCaSchedulerApp application, Messages.Application row) {
    for (Placed placed : containersOf(application)) {
      Messages.Holding holding = row.holdings.computeIfAbsent(placed.node.partition, partition -> new Messages.Holding());
      if (placed.phase == Phase.RESERVED) {
        holding.reserved = add(holding.reserved, placed.size, 1);
        continue;
      }
      holding.used = add(holding.used, placed.size, 1);
      if (Preempter.isMaster(application, placed.container)) {
        holding.masters = add(holding.masters, placed.size, 1);
      } else if (holding.largest == null || placed.size[0] > holding.largest[0]) {
        holding.largest = placed.size;
      }
    }
  }

  /** Adds to a total in place, or to a new one if it is null, and returns it. */
  private static long[] add(long[] total, long[] more, int sign) {
    long[] sum = total == null ? new long[more.length] : total;
    for (int i = 0; i < Math.min(sum.length, more.length); i++) {
      sum[i] += sign * more[i];
    }
    return sum;
  }

  private static void addAsks(FiCaSchedulerApp application, Messages.Application row) {
    for (SchedulerRequestKey key : application.getSchedulerKeys()) {
      AppPlacementAllocator<?> placement = application.getAppPlacementAllocator(key);
      PendingAsk pending = placement == null ? PendingAsk.ZERO : placement.getPendingAsk(ResourceRequest.ANY);
      if (pending.getCount() <= 0) {
        continue;
      }
      Messages.Ask ask = new Messages.Ask();
      ask.partition = placement.getPrimaryRequestedNodePartition();
      ask.size = amounts(pending.getPerAllocationResource());
      ask.count = pending.getCount();
      ask.strict = !placement.canDelayTo(ResourceRequest.ANY);
      if (ask.strict) {
        ask.places = new ArrayList<>();
        for (ResourceRequest place : placement.getResourceRequests().values()) {
          if (place.getNumContainers() > 0 && place.getRelaxLocality()) {
            ask.places.add(place.getResourceName());
          }
        }
      }
      row.asks.add(ask);
    }
    if (!row.asks.isEmpty()) {
      row.blacklist = application.getBlacklistedNodes();
    }
  }

  /** Lists the containers and reservations of these leaves. */
  Messages.Listing list(Collection<String> leaves, Preempter preempter) {
    Messages.Listing listing = new Messages.Listing();
    for (String path : leaves) {
      for (FiCaSchedulerApp application : applications.getOrDefault(scheduler.getQueue(path), Collections.emptyList())) {
        for (Placed placed : containersOf(application)) {
          // An id is given only once the scheduler has committed its choice.
          if (placed.container.getContainerId() != null) {
            listing.containers.add(describe(path, application, placed, preempter));
          }
        }
      }
    }
    return listing;
  }

  private Messages.Container describe(String path, FiCaSchedulerApp application, Placed placed, Preempter preempter) {
    RMContainer container = placed.container;
    long now = System.currentTimeMillis();
    Messages.Container row = new Messages.Container();
    row.id = container.getContainerId().toString();
    row.application = application.getApplicationId().toString();
    row.queue = path;
    row.node = placed.node.id;
    row.partition = placed.node.partition;
    row.size = placed.size;
    row.phase = preempter.isLeaving(row.id, container) ? "leaving" : placed.phase.name().toLowerCase(Locale.ROOT);
    row.master = Preempter.isMaster(application, container);
    row.priority = container.getAllocatedPriority().getPriority();
    row.age = now - container.getCreationTime();
    row.applicationPriority = application.getPriority() == null ? 0 : application.getPriority().getPriority();
    // An attempt's own start time is reset by a failover.
    RMApp submitted = scheduler.getRMContext().getRMApps().get(application.getApplicationId());
    row.applicationAge = submitted == null ? 0 : now - submitted.getStartTime();
    return row;
  }

  private enum Phase {
    RESERVED, UNLAUNCHED, RUNNING;

    /** Returns null for a container that has ended. */
    static Phase of(RMContainerState state) {
      switch (state) {
        case NEW:
        case RESERVED:
        case ALLOCATED:
        case ACQUIRED:
          return UNLAUNCHED;
        case RUNNING:
          return RUNNING;
        default:
          return null;
      }
    }
  }

  /** A container as it was when its node was read. It counts in its node's partition, whatever its own label says. */
  private static final class Placed {
    final RMContainer container;
    final Messages.Node node;
    final Phase phase;
    final long[] size;

    Placed(RMContainer container, Messages.Node node, Phase phase) {
      this.container = container;
      this.node = node;
      this.phase = phase;
      size = amounts(container.getContainer().getResource());
    }
  }
}

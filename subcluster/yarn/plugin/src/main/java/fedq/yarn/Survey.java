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
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import org.apache.hadoop.yarn.api.records.ExecutionType;
import org.apache.hadoop.yarn.api.records.NodeId;
import org.apache.hadoop.yarn.api.records.NodeState;
import org.apache.hadoop.yarn.api.records.ResourceRequest;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.RMApp;
import org.apache.hadoop.yarn.server.resourcemanager.rmcontainer.RMContainer;
import org.apache.hadoop.yarn.server.resourcemanager.rmcontainer.RMContainerState;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.ResourceUsage;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.SchedulerApplication;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.SchedulerNode;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.CSQueue;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.CapacityScheduler;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.UsersManager;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.common.PendingAsk;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.common.fica.FiCaSchedulerApp;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.placement.AppPlacementAllocator;
import org.apache.hadoop.yarn.server.scheduler.SchedulerRequestKey;

/** One look at the scheduler. It never takes the scheduler's lock, so its parts may be moments apart. */
final class Survey {
  final List<Messages.Node> nodes = new ArrayList<>();

  private final CapacityScheduler scheduler;
  private final Map<NodeId, Messages.Node> nodesById = new HashMap<>();
  private final Set<String> partitions = new TreeSet<>(Collections.singleton(""));
  /** Taken from the scheduler, because an application drops out of its leaf's own list while that is reordered. */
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
    row.id = node.getNodeID().toString();
    row.name = node.getNodeName();
    row.rack = node.getRackName();
    row.partition = node.getPartition();
    row.size = amounts(node.getTotalResource());
    row.free = amounts(node.getUnallocatedResource());
    row.closed = node.getRMNode().getState() != NodeState.RUNNING;
    RMContainer reserved = node.getReservedContainer();
    FiCaSchedulerApp holder = reserved == null ? null : scheduler.getApplicationAttempt(reserved.getApplicationAttemptId());
    if (holder != null) {
      row.reservedFor = ((CSQueue) holder.getQueue()).getQueuePath();
    }
    nodes.add(row);
    nodesById.put(node.getNodeID(), row);
    partitions.add(row.partition);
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
    ResourceUsage total = leaf.getQueueResourceUsage();
    for (String partition : partitions) {
      Messages.Usage usage = new Messages.Usage();
      usage.partition = partition;
      usage.used = amounts(total.getUsed(partition));
      usage.reserved = amounts(total.getReserved(partition));
      work.usage.add(usage);
    }
    Set<Object> heldBack = new HashSet<>(Queues.heldBack(leaf));
    Set<Object> inOrder = new LinkedHashSet<>(Queues.activated(leaf));
    inOrder.addAll(applications.get(leaf));
    UsersManager users = Queues.users(leaf);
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
    for (RMContainer container : application.getLiveContainers()) {
      Messages.Node node = nodeOf(container);
      if (node == null) {
        continue;
      }
      Messages.Holding holding = row.holdings.computeIfAbsent(node.partition, partition -> new Messages.Holding());
      long[] size = amounts(container.getAllocatedResource());
      holding.used = sum(holding.used, size);
      if (Preempter.isMaster(application, container)) {
        holding.masters = sum(holding.masters, size);
      } else if (holding.largest == null || size[0] > holding.largest[0]) {
        holding.largest = size;
      }
    }
  }

  private static long[] sum(long[] total, long[] more) {
    if (total == null) {
      return more.clone();
    }
    for (int i = 0; i < Math.min(total.length, more.length); i++) {
      total[i] += more[i];
    }
    return total;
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
    listing.nodes = nodes;
    for (String path : leaves) {
      for (FiCaSchedulerApp application : applications.getOrDefault(scheduler.getQueue(path), Collections.emptyList())) {
        List<RMContainer> containers = new ArrayList<>(application.getLiveContainers());
        containers.addAll(application.getReservedContainers());
        for (RMContainer container : containers) {
          if (nodeOf(container) != null && container.getContainerId() != null) {
            listing.containers.add(describe(path, application, container, preempter));
          }
        }
      }
    }
    return listing;
  }

  private Messages.Container describe(String path, FiCaSchedulerApp application, RMContainer container, Preempter preempter) {
    long now = System.currentTimeMillis();
    Messages.Container row = new Messages.Container();
    row.id = container.getContainerId().toString();
    row.application = application.getApplicationId().toString();
    row.queue = path;
    row.node = nodeOf(container).id;
    row.partition = nodeOf(container).partition;
    row.size = amounts(container.getAllocatedOrReservedResource());
    row.phase = preempter.isLeaving(row.id) ? "leaving" : phase(container.getState());
    row.master = Preempter.isMaster(application, container);
    row.priority = container.getAllocatedPriority().getPriority();
    row.age = now - container.getCreationTime();
    row.applicationPriority = application.getPriority() == null ? 0 : application.getPriority().getPriority();
    // An attempt's own start time is reset by a failover.
    RMApp submitted = scheduler.getRMContext().getRMApps().get(application.getApplicationId());
    row.applicationAge = submitted == null ? 0 : now - submitted.getStartTime();
    return row;
  }

  private static String phase(RMContainerState state) {
    switch (state) {
      case RESERVED:
        return "reserved";
      case NEW:
      case ALLOCATED:
      case ACQUIRED:
        return "unlaunched";
      case RUNNING:
        return "running";
      default:
        return "leaving";
    }
  }

  /** Returns null for a container that takes up no room in its queue: an opportunistic one, or one whose node has gone. */
  private Messages.Node nodeOf(RMContainer container) {
    return container.getExecutionType() == ExecutionType.OPPORTUNISTIC ? null : nodesById.get(container.getNodeId());
  }
}

package fedq.yarn;

import static org.mockito.Mockito.mock;
import static org.mockito.Mockito.when;

import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.hadoop.yarn.api.records.Priority;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.QueueResourceQuotas;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.ResourceUsage;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.CSQueue;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.LeafQueue;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.ParentQueue;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.QueueCapacities;

/** A tree of mock queues. Amounts are in containers of 1 GB. */
final class Tree {
  final Map<String, CSQueue> queues = new HashMap<>();
  final Map<String, List<CSQueue>> children = new HashMap<>();

  /** Adds a leaf, and any parents that it needs. */
  CSQueue leaf(String path, int used) {
    CSQueue leaf = add(path, mock(LeafQueue.class));
    use(path, used);
    return leaf;
  }

  void use(String path, int more) {
    for (CSQueue queue = queues.get(path); queue != null; queue = queue.getParent()) {
      queue.getQueueResourceUsage().incUsed(Resource.newInstance(1024 * more, more));
      queue.getQueueCapacities().setUsedCapacity(queue.getQueueResourceUsage().getUsed().getVirtualCores() / 100f);
    }
  }

  private CSQueue add(String path, CSQueue queue) {
    QueueCapacities capacities = new QueueCapacities(false);
    capacities.setAbsoluteCapacity(0.1f);
    when(queue.getQueuePath()).thenReturn(path);
    when(queue.getQueueResourceUsage()).thenReturn(new ResourceUsage());
    when(queue.getQueueCapacities()).thenReturn(capacities);
    when(queue.getQueueResourceQuotas()).thenReturn(new QueueResourceQuotas());
    when(queue.getPriority()).thenReturn(Priority.newInstance(0));
    when(queue.getAccessibleNodeLabels()).thenReturn(Collections.emptySet());
    queues.put(path, queue);
    if (path.contains(".")) {
      String above = path.substring(0, path.lastIndexOf('.'));
      CSQueue parent = queues.containsKey(above) ? queues.get(above) : add(above, mock(ParentQueue.class));
      when(queue.getParent()).thenReturn(parent);
      children.computeIfAbsent(above, key -> new ArrayList<>()).add(queue);
    }
    return queue;
  }
}

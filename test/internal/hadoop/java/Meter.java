package fedq.rig;

import com.fasterxml.jackson.databind.JsonNode;
import com.sun.management.ThreadMXBean;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadInfo;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.CSQueue;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.CapacityScheduler;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.policy.PriorityUtilizationQueueOrderingPolicy;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.policy.QueueOrderingPolicy;

/** Measures CPU time inside a running ResourceManager. */
final class Meter {
  private static final ThreadMXBean THREADS = (ThreadMXBean) ManagementFactory.getThreadMXBean();

  private Meter() {}

  static List<Map<String, Object>> threads() {
    List<Map<String, Object>> rows = new ArrayList<>();
    for (ThreadInfo thread : THREADS.dumpAllThreads(false, false, 0)) {
      long id = thread.getThreadId();
      rows.add(Map.of("ID", id, "Name", thread.getThreadName(), "CPU", THREADS.getThreadCpuTime(id),
          "Allocated", THREADS.getThreadAllocatedBytes(id)));
    }
    return rows;
  }

  /** Returns the nanoseconds that the stock policy and the plug-in's take, on average, to order the same real queues. */
  static long[] timeOrdering(CapacityScheduler scheduler, JsonNode arguments) throws ReflectiveOperationException {
    List<CSQueue> queues = new ArrayList<>();
    for (JsonNode parent : arguments.get("Parents")) {
      queues.addAll(scheduler.getQueue(parent.asText()).getChildQueues());
    }
    QueueOrderingPolicy[] policies = {new PriorityUtilizationQueueOrderingPolicy(false),
        Class.forName("fedq.yarn.FederatedQueueOrder").asSubclass(QueueOrderingPolicy.class).getConstructor().newInstance()};
    int calls = arguments.get("Calls").asInt();
    long[] times = new long[policies.length];
    for (int i = 0; i < policies.length; i++) {
      policies[i].setQueues(queues);
      long served = 0;
      long start = THREADS.getCurrentThreadCpuTime();
      for (int call = 0; call < calls; call++) {
        for (Iterator<CSQueue> order = policies[i].getAssignmentIterator(""); order.hasNext(); order.next()) {
          served++;
        }
      }
      times[i] = (THREADS.getCurrentThreadCpuTime() - start) / calls;
      if (served != (long) calls * queues.size()) {
        throw new IllegalStateException(policies[i].getConfigName() + " left queues out");
      }
    }
    return times;
  }
}

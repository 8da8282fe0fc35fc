package fedq.yarn;

import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertTrue;
import static org.mockito.Mockito.RETURNS_DEEP_STUBS;
import static org.mockito.Mockito.mock;
import static org.mockito.Mockito.never;
import static org.mockito.Mockito.verify;
import static org.mockito.Mockito.when;

import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentMap;
import java.util.concurrent.TimeUnit;
import org.apache.hadoop.ha.HAServiceProtocol.HAServiceState;
import org.apache.hadoop.yarn.api.records.ApplicationId;
import org.apache.hadoop.yarn.server.resourcemanager.RMContext;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.RMApp;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.CapacityScheduler;
import org.junit.Before;
import org.junit.Test;

public class ReadinessTest {
  private final CapacityScheduler scheduler = mock(CapacityScheduler.class);
  private final RMContext context = mock(RMContext.class);
  private final ConcurrentMap<ApplicationId, RMApp> applications = new ConcurrentHashMap<>();
  private final Readiness readiness = new Readiness(scheduler);

  @Before
  public void becomeActive() {
    when(scheduler.getRMContext()).thenReturn(context);
    when(context.getRMApps()).thenReturn(applications);
    when(context.getHAServiceState()).thenReturn(HAServiceState.ACTIVE);
  }

  /** The RM's own wait is over after 10 s. */
  private boolean readyAt(long second, int nodes) {
    when(context.isSchedulerReadyForAllocatingContainers()).thenReturn(second >= 10);
    when(scheduler.getNumClusterNodes()).thenReturn(nodes);
    return readiness.isReady(TimeUnit.SECONDS.toNanos(second));
  }

  @Test
  public void standbyIsNotAskedWhetherItMayAllocate() {
    when(context.getHAServiceState()).thenReturn(HAServiceState.STANDBY);
    assertFalse(readiness.isReady(0));
    verify(context, never()).isSchedulerReadyForAllocatingContainers();
  }

  @Test
  public void rmWithNothingToRecoverIsReadyAtOnce() {
    assertTrue(readyAt(10, 0));
  }

  @Test
  public void waitsWhileNodesArriveAndNotAgainLater() {
    assertFalse(readyAt(0, 0));
    assertFalse(readyAt(11, 0));
    assertFalse(readyAt(12, 5));
    assertFalse(readyAt(16, 9));
    assertFalse(readyAt(20, 9));
    assertTrue(readyAt(21, 9));
    assertTrue(readyAt(22, 10));
  }

  @Test
  public void waitsForTheNodeOfAMasterButNotForEver() {
    applications.put(ApplicationId.newInstance(1, 1), mock(RMApp.class, RETURNS_DEEP_STUBS));
    assertFalse(readyAt(0, 9));
    assertFalse(readyAt(89, 9));
    assertTrue(readyAt(90, 9));
  }
}

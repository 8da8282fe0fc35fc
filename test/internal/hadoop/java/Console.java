package fedq.rig;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.util.Map;

/** Answers the Go side of the rig: one line of JSON in, one line out, until standard input closes. */
public final class Console {
  /** Carries out one request. */
  public interface Handler {
    Object handle(String operation, JsonNode arguments) throws Exception;
  }

  static final ObjectMapper JSON = new ObjectMapper();

  private Console() {}

  /** Never returns. The JVM ends with the test that holds its standard input, however that test ends. */
  public static void serve(Handler handler) throws Exception {
    PrintStream replies = System.out;
    System.setOut(System.err);
    BufferedReader requests = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    for (String line = requests.readLine(); line != null; line = requests.readLine()) {
      JsonNode request = JSON.readTree(line);
      Map<String, Object> reply;
      try {
        reply = Map.of("result", handler.handle(request.get("operation").asText(), request.get("arguments")));
      } catch (Exception | LinkageError e) {
        e.printStackTrace();
        reply = Map.of("error", e.toString());
      }
      replies.println(JSON.writeValueAsString(reply));
    }
    Runtime.getRuntime().halt(0);
  }
}

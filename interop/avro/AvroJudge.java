import static java.nio.charset.StandardCharsets.UTF_8;
import static org.apache.pulsar.common.policies.data.SchemaCompatibilityStrategy.BACKWARD;

import com.google.gson.Gson;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.avro.NameValidator;
import org.apache.avro.Schema;
import org.apache.pulsar.broker.service.schema.AvroSchemaCompatibilityCheck;
import org.apache.pulsar.broker.service.schema.validator.SchemaDataValidator;
import org.apache.pulsar.common.protocol.schema.SchemaData;
import org.apache.pulsar.common.schema.SchemaType;

/** Reads a pair of definitions from each line of a file, and prints what Pulsar's own checks make of it. */
public final class AvroJudge {
  private interface Check {
    void run() throws Exception;
  }

  public static void main(String[] arguments) throws Exception {
    var gson = new Gson();
    var checker = new AvroSchemaCompatibilityCheck();
    for (String line : Files.readAllLines(Path.of(arguments[0]))) {
      String[] pair = gson.fromJson(line, String[].class);
      SchemaData first = schemaOf(pair[0]);
      SchemaData second = schemaOf(pair[1]);
      String[] refusals = {
        refusalOf(() -> validate(first)),
        refusalOf(() -> validate(second)),
        refusalOf(() -> checker.checkCompatible(first, second, BACKWARD)),
        refusalOf(() -> checker.checkCompatible(second, first, BACKWARD)),
      };
      System.out.println(gson.toJson(refusals));
    }
  }

  private static void validate(SchemaData schema) throws Exception {
    SchemaDataValidator.validateSchemaData(schema);
    var parser = new Schema.Parser(NameValidator.NO_VALIDATION).setValidateDefaults(false);
    parser.parse(new String(schema.getData(), UTF_8));
    int types = parser.getTypes().size();
    for (Schema type : parser.getTypes().values()) {
      if (nestsDeeperThan(types, type)) throw new Exception("A record holds itself");
    }
  }

  private static boolean nestsDeeperThan(int levels, Schema type) {
    return type.getType() == Schema.Type.RECORD
        && (levels == 0 || type.getFields().stream().anyMatch(field -> nestsDeeperThan(levels - 1, field.schema())));
  }

  private static SchemaData schemaOf(String definition) {
    return SchemaData.builder().type(SchemaType.AVRO).data(definition.getBytes(UTF_8)).build();
  }

  /** Avro refuses some pairs with an unchecked exception, and a default that needs itself by overflowing. */
  private static String refusalOf(Check check) {
    try {
      check.run();
      return null;
    } catch (Exception | StackOverflowError refusal) {
      Throwable cause = refusal.getCause() == null ? refusal : refusal.getCause();
      return cause.toString().lines().findFirst().orElseThrow();
    }
  }
}

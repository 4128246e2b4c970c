/** What can go in an element. A string only ever becomes a text node. */
type Content = Node | string | number | false | null | undefined | Content[];

type Attributes = Record<string, string | number | boolean | undefined | ((event: Event) => unknown)>;

/** An AMQP field table, or any other JSON object. */
type Table = Record<string, unknown>;

interface Column<Row> {
  title: string;
  cell(row: Row): Content;
  /** The field that sorts by it. */
  sort?: string;
  numeric?: boolean;
  /** A narrow screen leaves it out. */
  minor?: boolean;
}

interface Series<Sample> {
  name: string;
  value(sample: Sample, previous: Sample | undefined): number | undefined;
}

interface Field<Value> {
  node: HTMLElement;
  /** It throws if what was entered makes no sense. */
  value(): Value;
}

/** JSON.parse with source text, which TypeScript's library lacks. */
interface JSON {
  rawJSON(text: string): object;
  parse(text: string, reviver: (key: string, value: unknown, context?: { source?: string }) => unknown): unknown;
}

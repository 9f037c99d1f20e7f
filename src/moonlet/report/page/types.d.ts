// What page_data.cpp writes. A number that is not finite arrives as null.

interface ColumnName {
  name: string;
  type: "number" | "date" | "category";
}

interface Effect extends ColumnName {
  values: (number | string)[];
  curves: { output: number; mean: number[]; low: number[]; high: number[] }[];
}

interface Boundary {
  side: number;
  runs: number[];
  axes: (ColumnName & { low: number; high: number; categories: string[] })[];
  points: [x: number, y: number, label: number][];
}

interface ClassResults {
  positive: number;
  confusion: [truth: number, predicted: number, rows: number][];
  roc: { output: number; auc: string; points: [number, number][] }[];
  calibration: { count: number; stated: number; seen: number }[];
  boundary: Boundary | null;
}

interface TargetResults {
  points: [prediction: number, truth: number][];
  coverage: { level: number; covered: number; width: number }[];
}

interface LayerNode {
  kind: string;
  detail: string;
  width: number;
  parameters: number;
  count: number;
  children: LayerNode[];
}

interface ReportData {
  version: string;
  modelName: string;
  dataName: string;
  task: "classify" | "regress" | "multilabel";
  summary: string;
  rows: number;
  notes: string[];
  baselineTitle: string;
  metrics: Record<"name" | "title" | "value" | "baseline" | "heldOut" | "linear", string>[];
  /** One item for each class, label or target. */
  parts: { titles: string[]; items: { name: string; rows: number; scores: string[] }[] };
  importanceTitle: string;
  importance: { name: string; increase: number; text: string }[];
  effects: Effect[];
  worst: {
    columns: ColumnName[];
    rows: (Record<"place" | "target" | "truth" | "prediction" | "detail", string> & {
      cells: string[];
    })[];
  };
  columns: number;
  features: number;
  network: LayerNode;
  training: Record<"preset" | "method" | "scoredOn", string> & {
    rows: number;
    notes: string[];
    curve: [epoch: number, loss: number | null, heldOutLoss: number | null][];
  };
  classes?: ClassResults;
  targets?: TargetResults[];
}

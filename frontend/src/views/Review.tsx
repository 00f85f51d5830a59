/** What may be wrong: labels, copies, classes that are confused, and alarms. */

import { Tabs } from "../parts/Tabs";
import { dataset } from "../store";
import { Alarms } from "./Alarms";
import { Confusion } from "./Confusion";
import { Doubts, Duplicates } from "./Findings";

export function Review() {
  const { hasAlarms, takesLabels } = dataset();
  const tabs = [
    hasAlarms && { name: "alarms", title: "Alarms", Part: Alarms },
    takesLabels && { name: "labels", title: "Doubtful labels", Part: Doubts },
    { name: "duplicates", title: "Duplicates", Part: Duplicates },
    takesLabels && { name: "confusion", title: "Confusion", Part: Confusion },
  ];
  return <Tabs tabs={tabs.filter((tab) => tab !== false)} />;
}

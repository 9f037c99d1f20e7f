// Debian's Chart.js comes without its types.
declare const Chart: any;

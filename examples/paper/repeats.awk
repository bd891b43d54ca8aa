# Reads a sample on each line. For each direction, prints how many samples have it and the index of the first.
$1 != 0 {
    direction = ""
    for (i = 2; i <= NF; i++) direction = direction sprintf(" %.6g", $i / $1)
    if (!(direction in count)) first[direction] = NR - 1
    count[direction]++
}
END { for (direction in count) print count[direction], first[direction] }

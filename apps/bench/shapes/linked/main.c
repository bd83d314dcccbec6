#include <stdio.h>
#include <stdlib.h>

static unsigned seed = 42;

static int below(int n) {
    seed = (seed * 1664525u + 1013904223u) & 0x7fffffffu;
    return (int)(seed >> 8) % n;
}

typedef struct Node { int key, height; struct Node *left, *right; } Node;
typedef struct Link { int value; struct Link *next; } Link;

static int height(Node *node) { return node ? node->height : 0; }

static Node *measured(Node *node) {
    int left = height(node->left), right = height(node->right);
    node->height = 1 + (left > right ? left : right);
    return node;
}

static Node *rotate_right(Node *node) {
    Node *top = node->left;
    node->left = top->right;
    top->right = measured(node);
    return measured(top);
}

static Node *rotate_left(Node *node) {
    Node *top = node->right;
    node->right = top->left;
    top->left = measured(node);
    return measured(top);
}

static Node *insert(Node *node, int key) {
    if (!node) {
        node = malloc(sizeof *node);
        *node = (Node){key, 1, NULL, NULL};
        return node;
    }
    if (key < node->key) node->left = insert(node->left, key);
    else if (key > node->key) node->right = insert(node->right, key);
    int lean = height(node->left) - height(node->right);
    if (lean > 1) {
        if (key > node->left->key) node->left = rotate_left(node->left);
        return rotate_right(node);
    }
    if (lean < -1) {
        if (key < node->right->key) node->right = rotate_right(node->right);
        return rotate_left(node);
    }
    return measured(node);
}

static int contains(Node *node, int key) {
    while (node && node->key != key) node = key < node->key ? node->left : node->right;
    return node != NULL;
}

static void free_tree(Node *node) {
    if (!node) return;
    free_tree(node->left);
    free_tree(node->right);
    free(node);
}

static Link *merge(Link *a, Link *b) {
    Link head, *tail = &head;
    while (a && b) {
        if (a->value <= b->value) tail->next = a, a = a->next;
        else tail->next = b, b = b->next;
        tail = tail->next;
    }
    tail->next = a ? a : b;
    return head.next;
}

static Link *sorted(Link *list) {
    if (!list || !list->next) return list;
    Link *slow = list, *fast = list->next;
    while (fast && fast->next) slow = slow->next, fast = fast->next->next;
    Link *second = slow->next;
    slow->next = NULL;
    return merge(sorted(list), sorted(second));
}

int main(int argc, char **argv) {
    int sum = 0;
    for (int round = atoi(argv[1]); round > 0; round--) {
        Node *tree = NULL;
        Link *list = NULL;
        for (int i = 0; i < 5000; i++) {
            tree = insert(tree, below(20000));
            Link *link = malloc(sizeof *link);
            *link = (Link){below(20000), list};
            list = link;
        }
        for (list = sorted(list); list;) {
            if (contains(tree, list->value)) sum = (sum * 31 + list->value + tree->height) % 1000003;
            Link *next = list->next;
            free(list);
            list = next;
        }
        free_tree(tree);
    }
    printf("%d\n", sum);
}
